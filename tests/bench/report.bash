# Printing the figures of a row's trials.

TARGETS=0 TARGETS_MET=0

heading() {
	printf '\n%s: %s\n' "$ROW" "$*"
}

# per_round METRIC CONTENDER [BASE]: its value in each round, over the base's in the same round.
per_round() {
	awk -F '\t' -v row="$ROW" -v metric="$1" -v contender="$2" -v base="${3:-}" '
		$1 == row && $4 == metric && $2 == contender { values[$3] = $5 }
		$1 == row && $4 == metric && $2 == base { bases[$3] = $5 }
		END {
			for (round in values)
				if (base == "")
					print values[round]
				else if (round in bases)
					printf "%.6f\n", values[round] / bases[round]
		}' "$TRIALS"
}

# Reads numbers, and prints their median and their first and third quartiles.
quartiles() {
	sort -g | awk '
		function at(share, place, below) {
			place = 1 + share * (NR - 1)
			below = int(place)
			return values[below] + (place - below) * (values[below + (below < NR)] - values[below])
		}
		{ values[NR] = $1 }
		END { if (NR) printf "%.6f %.6f %.6f\n", at(0.5), at(0.25), at(0.75) }'
}

# print_figure LABEL DECIMALS LIMIT: of the numbers on standard input.
print_figure() {
	local median low high verdict=
	read -r median low high < <(quartiles) || die "$ROW: no trial gave: $1"
	if [ -n "$3" ]; then
		verdict="at most $3: MISSED"
		TARGETS=$((TARGETS + 1))
		if awk -v median="$median" -v limit="$3" 'BEGIN { exit median > limit }'; then
			verdict="at most $3: met"
			TARGETS_MET=$((TARGETS_MET + 1))
		fi
	fi
	printf "  %-54s %9.$2f  %-19s%s\n" "$1" "$median" "$(printf "(%.$2f to %.$2f)" "$low" "$high")" "${verdict:+ $verdict}"
}

# figure METRIC CONTENDER [LIMIT]
figure() {
	print_figure "$2, $1" 1 "${3:-}" < <(per_round "$1" "$2")
}

# ratio METRIC CONTENDER BASE [LIMIT]
ratio() {
	print_figure "$2 / $3, $1" 3 "${4:-}" < <(per_round "$1" "$2" "$3")
}

# worst METRIC CONTENDER LIMIT: for a target that must hold in every round.
worst() {
	print_figure "$2, $1, worst round" 1 "$3" < <(per_round "$1" "$2" | sort -g | tail -n 1)
}

# What the tests of time on and off the CPU share.

# expect_shares FIELD POINTS: by that key, each share of all time is that near to its share of the target's lines of
# "TRUTH KEY AMOUNT".
expect_shares() {
	local wrong
	wrong=$(records row "$1" time_ns off_cpu_ns | awk -v points="$2" -v is_x86="$X86" '
		NR == FNR { if ($1 == "TRUTH") { truth[$2] += $3; all_truth += $3 } next }
		!is_x86 && ($1 == "START" || $1 == "END") { next } # untimed, and slow in an emulated arm64
		{ seen[$1] += $2 + $3; all_seen += $2 + $3; truth[$1] += 0 }
		END {
			for (key in truth) {
				expected = 100 * truth[key] / all_truth
				share = 100 * seen[key] / all_seen
				if (share > expected + points || share < expected - points)
					printf "%s has %.1f%%, not %.1f%%\n", key, share, expected
			}
		}' "$T/target" -)
	[ -z "$wrong" ] || fail "$wrong"
}

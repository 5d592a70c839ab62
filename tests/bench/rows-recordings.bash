# Recordings: their size, and how long tracereport takes. history.c writes the hours, with a made-up clock.

# The writer syncs each second to the disk, which would take most of the time here.
make_history() {
	local file status=0
	file=$(mktemp /dev/shm/probekit-history.XXXXXX)
	"$BUILD/bench/history" "$file" "$1" >"$WORK/$1h.samples" || status=$?
	mv "$file" "$WORK/$1h.db"
	((status == 0)) || die "history failed"
}

size_trial() {
	record megabytes "$(stat -c %s "$WORK/$1.db" | awk '{ print $1 / 1e6 }')"
}

# A contender is a length and a report, such as 1h-flame.
report_trial() {
	local file=$WORK/${1%%-*}.db options=()
	case ${1#*-} in
	text) ;;
	range) options=(--from -5m) ;;
	filter) options=(--by query -f 'wait ~ "LWLock:*"') ;;
	minutes) options=(-i 1m) ;;
	seconds) options=(-i 1s --by wait --brief) ;;
	diff) options=(--to +30m --diff-from -30m) ;;
	*) options=(--format "${1#*-}") ;;
	esac
	time_command tracereport "$file" "${options[@]}" -o report
	case ${1#*-} in
	range | filter | diff | json) ;;
	*) expect_count "$(<"$WORK/${1%%-*}.samples")" ;;
	esac
}

row_recording() {
	local report reports=(text json range filter minutes seconds diff folded flame html pprof)
	heading "an hour of 100 connections, by wait and statement, with stacks; and ten hours"
	make_history 1
	make_history 10
	once size_trial 1h 10h
	figure megabytes 1h 50
	ratio megabytes 10h 1h 10
	interleave 7 report_trial "${reports[@]/#/1h-}" "${reports[@]/#/10h-}"
	for report in "${reports[@]}"; do
		figure wall_ms "1h-$report" 1000
		ratio wall_ms "10h-$report" "1h-$report" 10
	done
}

# The rows for time off the CPU. The exact --wall runs at every switch on the machine, so no two contenders are attached
# at once.

PASSES=100000
SESSIONS=100
PGBENCH_SECONDS=2

passing_trial() {
	# shellcheck disable=SC2034 # for start_workload
	local ON_ONE_CPU=(taskset -c 0)
	start_workload pass "$PASSES"
	case $1 in
	exact) start_tracer stateprof -p "$TARGET" --wall --watch phase ;;
	exact-stacks) start_tracer stateprof -p "$TARGET" --wall --watch phase --format folded ;;
	sample) start_tracer stateprof -p "$TARGET" --wall=sample --watch phase ;;
	esac
	finish_workload
	[ "$1" = untraced ] || grep -q 'off-CPU\|off-cpu' out || fail_trial "it reported no wait"
}

row_switches() {
	heading "two processes pass a byte back and forth on one CPU, under --wall"
	interleave 15 passing_trial untraced exact exact-stacks sample
	figure ns untraced
	ratio ns exact untraced 1.4
	ratio ns exact-stacks untraced
	ratio ns sample untraced
}

# The CPU time so far of the tracer that `measure` runs, in ns.
tracer_ns() {
	cat "/proc/$(pgrep -P "${TRACERS[$CONTENDER]}")"/task/*/schedstat | awk '{ ns += $1 } END { printf "%.0f", ns }'
}

# All trials use one server. Its clients are connected before the clock starts.
sessions_trial() {
	local server=${POSTMASTERS[server]} tracer_before=0 start
	case $1 in
	record)
		rm -f history.db*
		start_tracer stateprof -p "$server" --app postgresql --record history.db
		;;
	exact) start_tracer stateprof -p "$server" --wall --watch 'str(debug_query_string)' ;;
	esac
	: >progress
	(cd ../server && pgbench -nS -c "$CLIENTS" -j 2 -T $((PGBENCH_SECONDS + 1)) -P 1) >/dev/null 2>progress &
	local client=$!
	wait_for_text progress 'progress: 1' "$client"
	[ "$1" = untraced ] || tracer_before=$(tracer_ns)
	start=${EPOCHREALTIME/./}
	wait_for_text progress "progress: $PGBENCH_SECONDS" "$client"
	[ "$1" = untraced ] ||
		record tracer_percent "$(awk "BEGIN { print ($(tracer_ns) - $tracer_before) / (${EPOCHREALTIME/./} - $start) / 10 }")"
	wait "$client" || fail_trial "pgbench failed"
	record tps "$(awk 'NR > 1 { tps += $4; lines++ } END { print tps / lines }' progress)"
	stop_tracer
	[ "$1" = untraced ] || grep -qi 'SELECT abalance' out || fail_trial "it saw no statement"
}

with_server() {
	# shellcheck disable=SC2034 # for start_postgres
	local CLIENTS=$1 POSTGRES_OPTIONS=(-c max_connections=$((SESSIONS + 10)))
	once start_postgres server
	interleave "$2" sessions_trial "${@:3}"
	kill -QUIT "${POSTMASTERS[server]}"
	wait "${POSTMASTERS[server]}" || true
	unset 'POSTMASTERS[server]'
}

row_history() {
	heading "--app postgresql --record, under pgbench -S with $SESSIONS clients"
	with_server "$SESSIONS" 11 untraced record
	figure tps untraced
	ratio tps untraced record 1.01
	figure tracer_percent record 2
}

row_waits() {
	heading "the exact --wall with the statement watched, under pgbench -S with 4 clients"
	with_server 4 7 untraced exact
	figure tps untraced
	ratio tps untraced exact 1.11
}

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

has_more_lines() {
	(($(wc -l <"$1") >= $2))
}

# Waits until pgbench has reported so many more seconds.
await_seconds() {
	local progress=../server/progress goal
	goal=$(($(wc -l <"$progress") + $1))
	until has_more_lines "$progress" "$goal"; do
		kill -0 "${WORKLOADS[server]}" || fail_trial "pgbench ended"
		read -r -t 0.2 -u "$SILENCE" || true
	done
}

# One server and one pgbench serve all the trials. A trace is measured once it has started and has read its first stacks.
sessions_trial() {
	local server=${POSTMASTERS[server]} tracer_before=0 start
	case $1 in
	record)
		rm -f history.db*
		start_tracer stateprof -p "$server" --app postgresql --record history.db
		;;
	exact) start_tracer stateprof -p "$server" --wall --watch 'str(debug_query_string)' ;;
	esac
	await_seconds 2
	[ "$1" = untraced ] || tracer_before=$(tracer_ns)
	start=${EPOCHREALTIME/./}
	await_seconds "$PGBENCH_SECONDS"
	record tps "$(tail -n "$PGBENCH_SECONDS" ../server/progress | awk '{ tps += $4 } END { print tps / NR }')"
	[ "$1" = untraced ] ||
		record tracer_percent "$(awk "BEGIN { print ($(tracer_ns) - $tracer_before) / (${EPOCHREALTIME/./} - $start) / 10 }")"
	stop_tracer
	[ "$1" = untraced ] || grep -qi 'SELECT abalance' out || fail_trial "it saw no statement"
}

# with_server CLIENTS ROUNDS CONTENDER...
with_server() {
	# shellcheck disable=SC2034 # for start_postgres
	local POSTGRES_OPTIONS=(-c max_connections=$((SESSIONS + 10)))
	once start_postgres server
	: >progress
	"$POSTGRES_BIN/pgbench" -h "$PWD" -p 5432 -U postgres -nS -c "$1" -j 2 -T 86400 -P 1 postgres >/dev/null 2>progress &
	WORKLOADS[server]=$!
	interleave "$2" sessions_trial "${@:3}"
	kill "${WORKLOADS[server]}"
	kill -QUIT "${POSTMASTERS[server]}"
	wait "${WORKLOADS[server]}" "${POSTMASTERS[server]}" || true
	unset 'WORKLOADS[server]' 'POSTMASTERS[server]'
}

row_history() {
	heading "--app postgresql --record, under pgbench -S with $SESSIONS clients"
	with_server "$SESSIONS" 21 untraced record
	figure tps untraced
	ratio tps untraced record 1.01
	figure tracer_percent record 2
}

row_waits() {
	heading "the exact --wall with the statement watched, under pgbench -S with 4 clients"
	with_server 4 15 untraced exact
	figure tps untraced
	ratio tps untraced exact 1.11
}

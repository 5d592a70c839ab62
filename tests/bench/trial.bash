# Running trials. A trial is one contender doing its row's work once; it records figures, and checks the tracer's count.
# The tracer writes to the files `out` and `err`.

TRACER='' TARGET='' POSTMASTER='' PERF_EVENTS=''
PERF_GROUP=probekit_bench_$$
PATIENCE_S=30
# bpftrace says "Attaching" before it does.
export __BPFTRACE_NOTIFY_PROBES_ATTACHED=1
# perf says nothing, but starts a command once its events are on.
# shellcheck disable=SC2034 # for the rows
UNTIL_STOPPED=(-- sh -c 'echo Tracing >&2; exec sleep 1000')
exec {SILENCE}<> <(:)

clean_up() {
	local pid
	[ -z "$POSTMASTER" ] || kill -QUIT "$POSTMASTER" 2>/dev/null || true
	for pid in $TRACER $TARGET; do
		kill "$pid" 2>/dev/null || true
	done
	wait
	remove_perf_probes
	rm -rf "$WORK"
}

fail_trial() {
	tail -n 10 err >&2
	die "$ROW, $CONTENDER: $*"
}

# record METRIC VALUE
record() {
	[[ $2 =~ ^-?[0-9.]+$ ]] || fail_trial "its $1 is '$2'"
	printf '%s\t%s\t%s\t%s\t%s\n' "$ROW" "$CONTENDER" "$ROUND" "$1" "$2" >>"$TRIALS"
}

# interleave ROUNDS FUNCTION CONTENDER...: each round starts one further on, so that none always follows the same one.
interleave() {
	local rounds=${ROUNDS:-$1} trial=$2 contenders=("${@:3}") turn
	for ((ROUND = 0; ROUND < rounds; ROUND++)); do
		for turn in "${!contenders[@]}"; do
			CONTENDER=${contenders[(ROUND + turn) % ${#contenders[@]}]}
			"$trial" "$CONTENDER"
		done
	done
}

# wait_for_text FILE PATTERN PID
wait_for_text() {
	local deadline=$((SECONDS + PATIENCE_S))
	until [[ $(<"$1") =~ $2 ]]; do
		if ! kill -0 "$3" 2>/dev/null || ((SECONDS > deadline)); then
			tail -n 10 "$1" >&2
			die "$ROW: process $3 never said: $2"
		fi
		read -r -t 0.01 -u "$SILENCE" || true
	done
}

record_usage() {
	local wall cpu memory
	read -r wall cpu memory <usage
	record wall_ms "$wall"
	record cpu_ms "$cpu"
	record memory_mib "$memory"
}

# start_tracer COMMAND...: returns when it has attached.
start_tracer() {
	: >err
	measure usage "$@" <&"$SILENCE" >out 2>err &
	TRACER=$!
	wait_for_text err 'Tracing|PROBES_ATTACHED' "$TRACER"
}

# The status is not checked, as perf ends by a signal; a tracer that failed has no count to show.
stop_tracer() {
	[ -n "$TRACER" ] || return 0
	kill "$TRACER"
	wait "$TRACER" || true
	TRACER=
	record_usage
}

# start_workload WORK COUNT: sets $TARGET.
start_workload() {
	rm -f to-workload from-workload out
	mkfifo to-workload from-workload
	./workload "$1" "$2" <to-workload >from-workload &
	TARGET=$!
	exec {TO_WORKLOAD}>to-workload {FROM_WORKLOAD}<from-workload
	read -r -u "$FROM_WORKLOAD"
}

# Lets the workload run, while this shell sleeps, and then ends the tracer and the workload.
finish_workload() {
	local each_ns
	echo >&"$TO_WORKLOAD"
	read -r -u "$FROM_WORKLOAD" each_ns
	record ns "$each_ns"
	stop_tracer
	exec {TO_WORKLOAD}>&- {FROM_WORKLOAD}<&-
	wait "$TARGET"
	TARGET=
}

# time_command COMMAND...: for a tracer that launches its own target.
time_command() {
	measure usage "$@" </dev/null >out 2>err || fail_trial "it failed"
	record_usage
}

# number_after TEXT FILE...: the last number that follows the text, or 0.
number_after() {
	local found
	found=$(tail -q -n 20 "${@:2}" | grep -oP -- "$1"'\K[0-9]+' | tail -n 1) || true
	echo "${found:-0}"
}

# What the contender says that it counted.
reported_count() {
	case $CONTENDER in
	bpftrace*) number_after '^@: ' out ;;
	perf*) number_after '^(?=[0-9]+,)' err ;;
	*json*) number_after '"type":"summary".*"events":' events ;;
	*) number_after '^(?=[0-9]+ events?\b)' <(tr -d , <err) ;;
	esac
}

# expect_count COUNT: a figure means nothing unless the tracer did the work.
expect_count() {
	local count
	[[ $CONTENDER != @(floor|untraced) ]] || return 0
	count=$(reported_count)
	((count == $1)) || fail_trial "it counted $count, not $1"
}

# add_perf_probe FILE 'NAME=PLACE ARGUMENT...': the event is then $PERF_GROUP:NAME.
add_perf_probe() {
	PERF_EVENTS=yes
	perf probe -q -x "$1" --add "$PERF_GROUP:$2" || die "perf probe failed"
}

# Unlike a BPF link, such a probe would outlive us.
remove_perf_probes() {
	[ -z "$PERF_EVENTS" ] || perf probe -q --del "$PERF_GROUP:*" || true
	PERF_EVENTS=
}

# Running trials. A trial is one contender doing its row's work once. Each contender has a folder, with its own copy of
# the traced program: a probe is on a file, so nothing else is touched. Its tracer writes to `out` and `err` there.

# By contender.
declare -A TRACERS=() WORKLOADS=() TO_WORKLOAD=() FROM_WORKLOAD=() POSTMASTERS=()
PERF_EVENTS=
ON_ONE_CPU=()
PERF_GROUP=probekit_bench_$$
PATIENCE_S=30
# bpftrace says "Attaching" before it does.
export __BPFTRACE_NOTIFY_PROBES_ATTACHED=1
# perf says nothing, but starts a command once its events are on.
# shellcheck disable=SC2034 # for the rows
UNTIL_STOPPED=(-- sh -c 'echo Tracing >&2; exec sleep 1000')
exec {SILENCE}<> <(:)

clean_up() {
	{
		kill -QUIT "${POSTMASTERS[@]}" || true
		kill "${TRACERS[@]}" "${WORKLOADS[@]}" || true
	} 2>/dev/null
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
			[ -d "$WORK/$ROW/$CONTENDER" ] || mkdir -p "$WORK/$ROW/$CONTENDER"
			cd "$WORK/$ROW/$CONTENDER" || exit
			"$trial" "$CONTENDER"
		done
	done
}

# once FUNCTION CONTENDER...
once() {
	ROUNDS=1 interleave 1 "$@"
}

# side_by_side ROUNDS START TRIAL FINISH CONTENDER...: all stay attached at once, and take many short turns on one CPU.
# A change in the machine's speed then meets them all alike. It suits tracers that sleep while their target runs.
side_by_side() {
	local ON_ONE_CPU=(taskset -c "$(grep -oP 'Cpus_allowed_list:.*\b\K[0-9]+$' /proc/self/status)")
	# shellcheck disable=SC2034 # for FINISH
	local ROUNDS_RUN=${ROUNDS:-$1}
	once "$2" "${@:5}"
	interleave "$1" "$3" "${@:5}"
	once "$4" "${@:5}"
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
	TRACERS[$CONTENDER]=$!
	wait_for_text err 'Tracing|PROBES_ATTACHED' $!
}

# maps_mib PID: the kernel memory in the BPF maps of its child.
maps_mib() {
	local child
	child=$(pgrep -P "$1") || fail_trial "it ended early"
	# A descriptor can be closed meanwhile.
	{ cat "/proc/$child/fdinfo/"* 2>/dev/null || true; } |
		awk '$1 == "pos:" { type = 0 } $1 == "map_type:" { type = $2 }
			$1 == "memlock:" && type { bytes += $2 } END { printf "%.3f", bytes / 2 ^ 20 }'
}

# The status is not checked, as perf ends by a signal; a tracer that failed has no count to show.
stop_tracer() {
	[ -n "${TRACERS[$CONTENDER]:-}" ] || return 0
	local maps
	maps=$(maps_mib "${TRACERS[$CONTENDER]}")
	kill "${TRACERS[$CONTENDER]}"
	wait "${TRACERS[$CONTENDER]}" || true
	unset "TRACERS[$CONTENDER]"
	record_usage
	record with_maps_mib "$(awk -v maps="$maps" '{ print $3 + maps }' usage)"
}

# start_workload WORK COUNT: sets $TARGET.
start_workload() {
	local to from
	[ -e workload ] || { cp "$BUILD/bench/workload" . && mkfifo to-workload from-workload; }
	"${ON_ONE_CPU[@]}" ./workload "$1" "$2" <to-workload >from-workload &
	TARGET=$!
	exec {to}>to-workload {from}<from-workload
	WORKLOADS[$CONTENDER]=$TARGET TO_WORKLOAD[$CONTENDER]=$to FROM_WORKLOAD[$CONTENDER]=$from
	read -r -u "$from"
}

# This shell sleeps meanwhile.
run_workload() {
	local each_ns stretch
	echo >&"${TO_WORKLOAD[$CONTENDER]}"
	read -r -u "${FROM_WORKLOAD[$CONTENDER]}" each_ns stretch
	record ns "$each_ns"
	record stretch "$stretch"
}

# The tracer is stopped first, so that it sees nothing of the exit.
end_workload() {
	local to=${TO_WORKLOAD[$CONTENDER]} from=${FROM_WORKLOAD[$CONTENDER]}
	stop_tracer
	echo quit >&"$to"
	exec {to}>&- {from}<&-
	wait "${WORKLOADS[$CONTENDER]}"
	unset "WORKLOADS[$CONTENDER]"
}

finish_workload() {
	run_workload
	end_workload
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
	bpftrace*) awk -F '[:)|]' '/^(@: |\[)/ { count += $2 } END { print count + 0 }' out ;;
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

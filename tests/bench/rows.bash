# The rows. Each has a function that runs one trial of a contender, and one that interleaves them and prints the figures.

COUNTED_HITS=20000
STREAMED_HITS=1000000
FUNCTION_CALLS=5000
SYSTEM_CALLS=1000000
COMPUTATIONS=50000
TRANSACTIONS=2000
FEWER_EVENTS=100000
for POSTGRES_BIN in /usr/lib/postgresql/*/bin; do :; done # the newest
POSTGRES_OPTIONS=()

# perf does not find a function by name if it is written in assembly, in a file with DWARF.
address_of() {
	nm "$1" | awk -v name="$2" '$3 == name { print "0x" $1 }'
}

add_perf_marker() {
	local address
	address=$(readelf -n workload | grep -A1 'Name: hit$' | grep -oP 'Location: \K0x[0-9a-f]+')
	add_perf_probe workload "hit=$address $*"
}

start_counting() {
	start_workload marker "$COUNTED_HITS"
	case $1 in
	floor) start_tracer floor workload hit ;;
	probekit) start_tracer sdttrace -p "$TARGET" -c usdt:bench:hit ;;
	probekit-filter) start_tracer sdttrace -p "$TARGET" -c usdt:bench:hit -f 'arg0 == 7' ;;
	bpftrace) start_tracer bpftrace -p "$TARGET" -e "usdt:$PWD/workload:bench:hit { @ = count() }" ;;
	bpftrace-filter) start_tracer bpftrace -p "$TARGET" -e "usdt:$PWD/workload:bench:hit /arg0 == 7/ { @ = count() }" ;;
	perf)
		add_perf_marker
		start_tracer perf stat -x , -p "$TARGET" -e "$PERF_GROUP:hit" "${UNTIL_STOPPED[@]}"
		;;
	esac
}

# The filter lets one hit of each round through, which shows that it is at work.
finish_counting() {
	local each_round=$COUNTED_HITS
	[[ $1 != *-filter ]] || each_round=1
	end_workload
	expect_count $((ROUNDS_RUN * each_round))
}

row_count() {
	heading "count a marker; the target's time for each hit"
	side_by_side 101 start_counting run_workload finish_counting floor {probekit,bpftrace}{,-filter} perf
	remove_perf_probes
	figure ns floor
	ratio ns probekit floor 1.10
	ratio ns probekit-filter floor 1.10
	ratio ns bpftrace floor
	ratio ns bpftrace-filter floor
	ratio ns perf floor
}

perf_samples() {
	perf report -i "$1" --stats 2>/dev/null | awk '/SAMPLE events/ { count = $3 } END { print count + 0 }'
}

# The events that reached the file whole.
streamed_count() {
	if [ "$1" = perf ]; then
		perf_samples events
	elif [ "$1" = probekit-no-string ]; then
		grep -c 'arg0=[0-9]' events || true
	else
		grep -c 'UPDATE accounts SET balance = balance + 1 WHERE id = 42' events || true
	fi
}

stream_trial() {
	local marker=(usdt:bench:hit --print 'arg0,str(arg1)' -o events)
	# It wakes its reader for each event, which can take longer than all the others together.
	[ "$1" != bpftrace ] || ((ROUND < 2)) || return 0
	start_workload marker "$STREAMED_HITS"
	case $1 in
	floor) start_tracer floor workload hit ;;
	by-hand) start_tracer floor --stream "$BUILD/bench/stream.bpf.o" workload hit ;;
	probekit-text) start_tracer sdttrace -p "$TARGET" "${marker[@]}" ;;
	probekit-no-string) start_tracer sdttrace -p "$TARGET" usdt:bench:hit --print arg0 -o events ;;
	probekit-json) start_tracer sdttrace -p "$TARGET" "${marker[@]}" --format json ;;
	bpftrace)
		start_tracer bpftrace -p "$TARGET" -o events \
			-e "usdt:$PWD/workload:bench:hit { printf(\"%d %s\\n\", arg0, str(arg1)) }"
		;;
	perf)
		[ -n "$PERF_EVENTS" ] || add_perf_marker 'number=%di:s64 text=+0(%si):string'
		start_tracer perf record -B -N -p "$TARGET" -e "$PERF_GROUP:hit" -o events "${UNTIL_STOPPED[@]}"
		;;
	esac
	finish_workload
	[[ $1 != @(floor|by-hand) ]] || return 0
	local written
	written=$(streamed_count "$1")
	((written > 0)) || fail_trial "it wrote no event"
	[[ $1 != probekit* ]] || expect_count "$written"
	record lost_events $((STREAMED_HITS - written))
	# Writing it back would disturb the next trial.
	rm events
}

row_stream() {
	local contender
	heading "stream $STREAMED_HITS hits, each with an integer and a 55-byte string, to a file"
	interleave 15 stream_trial floor by-hand probekit-{text,json,no-string} bpftrace perf
	remove_perf_probes
	ratio ns by-hand floor
	for contender in probekit-text probekit-json; do
		ratio ns "$contender" by-hand 1.05
		ratio ns "$contender" floor
		worst lost_events "$contender" 0
		figure cpu_ms "$contender"
	done
	for contender in probekit-no-string bpftrace perf; do
		ratio ns "$contender" floor
		figure lost_events "$contender"
		figure cpu_ms "$contender"
	done
}

start_at_nop() {
	start_workload wide "$COUNTED_HITS"
	case $1 in
	floor) start_tracer floor workload wide ;;
	floor-wide) start_tracer floor --wide workload wide ;;
	probekit) start_tracer sdttrace -p "$TARGET" -c usdt:bench:wide ;;
	esac
}

finish_at_nop() {
	stop_tracer
	record mappings_left "$(grep -c uprobes-trampoline "/proc/${WORKLOADS[$1]}/maps" || true)"
	end_workload
	[ "$1" != probekit ] || expect_count $((ROUNDS_RUN * COUNTED_HITS))
}

row_wide_nop() {
	heading "a marker that has a ten-byte nop after its own, which new kernels patch into a call"
	side_by_side 21 start_at_nop run_workload finish_at_nop floor floor-wide probekit
	ratio ns floor-wide floor
	ratio ns probekit floor
	figure mappings_left floor-wide
	figure mappings_left probekit
}

# A contender is TRACER-INSTRUCTION.
start_function() {
	local first=${1##*-}
	local function=starts_with_$first
	start_workload "${first/floor/marker}" "$FUNCTION_CALLS"
	case $1 in
	floor) start_tracer floor workload hit ;;
	probekit-at-entry-*) start_tracer sdttrace -p "$TARGET" -c "uprobe:$function" --at-entry ;;
	probekit-*) start_tracer sdttrace -p "$TARGET" -c "uprobe:$function" ;;
	bpftrace-*) start_tracer bpftrace -p "$TARGET" -e "uprobe:$PWD/workload:$function { @ = count() }" ;;
	perf-*)
		add_perf_probe workload "$first=$(address_of workload "$function")"
		start_tracer perf stat -x , -p "$TARGET" -e "$PERF_GROUP:$first" "${UNTIL_STOPPED[@]}"
		;;
	esac
}

finish_function() {
	end_workload
	expect_count $((ROUNDS_RUN * FUNCTION_CALLS))
}

row_function() {
	local first
	heading "count a function, by its first instruction; the floor is the marker's"
	side_by_side 31 start_function run_workload finish_function \
		floor {probekit,bpftrace}-{endbr64,mov,sub} probekit-at-entry-mov perf-mov
	remove_perf_probes
	for first in endbr64 mov sub; do
		ratio ns "probekit-$first" "bpftrace-$first" 0.4
		ratio ns "probekit-$first" floor
		ratio ns "bpftrace-$first" floor
	done
	ratio ns probekit-at-entry-mov floor
	ratio ns perf-mov floor
}

# The pattern that matches so many of the functions, or markers, in many.c.
pattern_for() {
	local zeros=f0000 wild='????'
	echo "${zeros:0:6-${#1}}${wild:0:${#1}-1}"
}

# A contender is TRACER-FUNCTIONS.
launch_trial() {
	local count=${1##*-} program=$WORK/many-100
	case $1 in
	floor)
		time_command floor "$program" f0000
		return
		;;
	probekit-*) time_command sdttrace -c "uprobe:$(pattern_for "$count")" -- "$program" ;;
	bpftrace-*) time_command bpftrace -e "uprobe:$program:$(pattern_for "$count" | sed 's/?\+/*/') { @ = count() }" -c "$program" ;;
	perf-1)
		PERF_EVENTS=yes
		# shellcheck disable=SC2016 # for the inner shell
		time_command sh -ec 'perf probe -q -x "$1" "$2=$3"; perf stat -x , -e "$2" "$1"; perf probe -q -d "$2"' \
			sh "$program" "$PERF_GROUP:one" "$(address_of "$program" f0000)"
		;;
	esac
	expect_count "$count"
}

row_launch() {
	heading "launch a program, attach to so many functions, report, exit; the floor only attaches and detaches"
	interleave 11 launch_trial floor probekit-1 probekit-100 bpftrace-1 perf-1
	# It takes ten seconds, and varies little.
	once launch_trial bpftrace-100
	remove_perf_probes
	figure wall_ms floor
	figure wall_ms probekit-1
	figure wall_ms bpftrace-1
	figure wall_ms perf-1
	ratio wall_ms probekit-1 bpftrace-1 0.5
	worst memory_mib probekit-1 16
	figure memory_mib bpftrace-1
	figure memory_mib perf-1
	ratio wall_ms probekit-100 probekit-1 2
	figure wall_ms bpftrace-100
}

scale_trial() {
	local count=${1##*-}
	case $1 in
	functions-*) time_command sdttrace -c "uprobe:$(pattern_for "$count")" -- "$WORK/many-10000" ;;
	spans-*) time_command sdttrace -c --span "uprobe:$(pattern_for "$count")" -- "$WORK/many-10000" ;;
	markers-*) time_command sdttrace -c "usdt:many:$(pattern_for "$count")" -- "$WORK/many-10000" ;;
	symbols-*)
		time_command sdttrace -c uprobe:f0000 -- "$WORK/many-symbols-$count"
		count=1
		;;
	esac
	expect_count "$count"
}

row_scale() {
	local kind count
	heading "Probekit's launch, by the number of probes, and with one probe by the number of symbols"
	interleave 5 scale_trial {functions,spans,markers}-{1,1000,10000} symbols-{100000,1000000}
	for kind in functions spans markers; do
		for count in 1 1000 10000; do
			figure wall_ms "$kind-$count"
		done
		# The wall time holds a fixed wait, which would hide growth.
		ratio cpu_ms "$kind-10000" "$kind-1000" 10
	done
	figure memory_mib functions-10000
	figure wall_ms symbols-100000
	figure wall_ms symbols-1000000
	ratio cpu_ms symbols-1000000 symbols-100000 10
}

syscall_trial() {
	start_workload close "$SYSTEM_CALLS"
	case $1 in
	floor) start_tracer floor ;;
	probekit) start_tracer functrace -p "$TARGET" --ip sys_close -c ;;
	bpftrace) start_tracer bpftrace -e "tracepoint:syscalls:sys_enter_close /pid == $TARGET/ { @ = count() }" ;;
	perf) start_tracer perf stat -x , -p "$TARGET" -e syscalls:sys_enter_close "${UNTIL_STOPPED[@]}" ;;
	esac
	finish_workload
	expect_count "$SYSTEM_CALLS"
}

row_syscall() {
	local contender
	heading "count close(-1); the target's time for each call"
	interleave 9 syscall_trial untraced floor probekit bpftrace perf
	for contender in untraced floor probekit bpftrace perf; do
		figure ns "$contender"
	done
	ratio ns probekit bpftrace 1
	ratio ns probekit perf 1
}

sample_trial() {
	local record=(perf record -N -e cpu-clock -F 99 -o samples)
	start_workload compute "$COMPUTATIONS"
	case $1 in
	probekit) start_tracer stateprof -p "$TARGET" -F 99 --watch phase ;;
	probekit-stacks) start_tracer stateprof -p "$TARGET" -F 99 --watch phase --format folded ;;
	perf-fp) start_tracer "${record[@]}" -p "$TARGET" -g "${UNTIL_STOPPED[@]}" ;;
	perf-dwarf) start_tracer "${record[@]}" -p "$TARGET" --call-graph dwarf "${UNTIL_STOPPED[@]}" ;;
	esac
	# The kernel is still tidying up after the last tracer, and this one is still starting.
	sleep 0.2
	finish_workload
	case $1 in
	probekit*) grep -q EXECUTE out ;;
	perf*) (($(perf_samples samples) > 0)) && rm samples ;;
	esac || fail_trial "it took no sample"
}

row_sample() {
	local contender metric
	heading "sample at 99 Hz; perf only records, where Probekit also unwinds, names and reports"
	interleave 15 sample_trial untraced probekit probekit-stacks perf-fp perf-dwarf
	ratio stretch probekit untraced 1.01
	ratio stretch probekit-stacks untraced 1.01
	ratio stretch perf-fp untraced
	ratio stretch perf-dwarf untraced
	for contender in probekit probekit-stacks perf-fp perf-dwarf; do
		ratio ns "$contender" untraced
	done
	for metric in cpu_ms memory_mib with_maps_mib; do
		for contender in probekit probekit-stacks perf-fp perf-dwarf; do
			figure "$metric" "$contender"
		done
		ratio "$metric" probekit perf-fp 1
		ratio "$metric" probekit-stacks perf-dwarf 1
	done
}

pgbench() {
	"${ON_ONE_CPU[@]}" "$POSTGRES_BIN/pgbench" -h "$PWD" -p 5432 -U postgres "$@" postgres
}

# Each contender has a server of its own, on a Unix socket only.
start_postgres() {
	local provider=usdt:$PWD/postgres:postgresql postmaster
	chmod o+x "$WORK" "$WORK/$ROW"
	chown nobody .
	cp "$POSTGRES_BIN/postgres" .
	tar -xf "$BUILD/fixtures/cli/cluster.tar"
	: >log
	"${ON_ONE_CPU[@]}" setpriv --reuid=nobody --regid=nogroup --clear-groups \
		"$PWD/postgres" -D "$PWD/data" -k "$PWD" -p 5432 -c shared_buffers=64MB "${POSTGRES_OPTIONS[@]}" >log 2>&1 &
	postmaster=$!
	POSTMASTERS[$1]=$postmaster
	wait_for_text log 'ready to accept connections' "$postmaster"
	pgbench -iq 2>err || fail_trial "pgbench could not make its tables"
	case $1 in
	floor) start_tracer floor postgres query__start query__done ;;
	probekit) start_tracer sdttrace -p "$postmaster" usdt:postgresql:query__start --latency ;;
	bpftrace)
		start_tracer bpftrace -e "$provider:query__start { @start[tid] = nsecs }
			$provider:query__done /@start[tid]/ { @ns = hist(nsecs - @start[tid]); delete(@start[tid]) }"
		;;
	esac
}

postgres_trial() {
	[[ $(pgbench -nS -t "$TRANSACTIONS") =~ tps\ =\ ([0-9]+) ]] || fail_trial "pgbench failed"
	local tps=${BASH_REMATCH[1]}
	record tps "$tps"
	record ns $((10 ** 9 / tps))
}

# pgbench starts with two queries of its own.
finish_postgres() {
	stop_tracer
	kill -QUIT "${POSTMASTERS[$1]}"
	wait "${POSTMASTERS[$1]}" || true
	unset "POSTMASTERS[$1]"
	expect_count $((ROUNDS_RUN * (TRANSACTIONS + 2)))
}

row_postgres() {
	heading "a histogram of PostgreSQL's query times, under pgbench -S with one client"
	side_by_side 101 start_postgres postgres_trial finish_postgres untraced floor probekit bpftrace
	figure tps untraced
	ratio tps floor untraced
	ratio tps probekit untraced
	ratio tps bpftrace untraced
	ratio ns probekit bpftrace 1
}

# A contender is OUTPUT-EVENTS.
memory_trial() {
	local count=${1##*-} options
	case $1 in
	json-*) options=(--print 'arg0,str(arg1)' --format json -o events) ;;
	keys-*) options=(--by arg0 --hist arg0 --top 1) ;;
	stacks-*) options=(-c -g --unwind fp) ;;
	esac
	start_workload marker "$count"
	start_tracer sdttrace -p "$TARGET" usdt:bench:hit "${options[@]}"
	finish_workload
	expect_count "$count"
	rm -f events
}

row_memory() {
	local output more=$((10 * FEWER_EVENTS))
	heading "Probekit's peak memory at ten times the events: streamed, each with a new key, and counted by stack"
	interleave 3 memory_trial {json,keys,stacks}-{"$FEWER_EVENTS","$more"}
	for output in json keys stacks; do
		figure with_maps_mib "$output-$FEWER_EVENTS"
		ratio with_maps_mib "$output-$more" "$output-$FEWER_EVENTS" 1.05
	done
}

#!/usr/bin/env bats
# stateprof's samples, waits, stacks and reports.

load helpers

SX=$BUILD/fixtures/state

# expect_between NUMBER LOW HIGH WHAT
expect_between() {
	if ! [[ $1 =~ ^[0-9]+$ ]] || (($1 < $2 || $1 > $3)); then
		fail "$4 is '$1', not between $2 and $3"
	fi
}

# read_rows FIELD: fills `rows` with that field of each row, by its key.
read_rows() {
	local key value
	declare -gA rows=()
	while read -r value key; do
		rows[$key]=$value
	done < <(records row "$1" key)
}

# profile_faults FORMAT: writes $T/profile, of 100, 200 and 500 page faults, and one more if the kernel moves a page.
profile_faults() {
	exits 0 stateprof --event page-faults --start usdt:counted:begin --stop usdt:counted:end --format "$1" \
		-o profile -- "$SX/stages" fault
}

# Each stage's share is within 2 points of its share by the target's own CPU clock.
expect_true_shares() {
	local word stage ns share all=0 all_true=0
	local -A truth
	read_rows time_ns
	while read -r word stage ns; do
		[ "$word" != TRUTH ] || truth[$stage]=$ns all_true=$((all_true + ns))
	done <target
	for stage in "${!rows[@]}"; do
		ns=${rows[$stage]}
		rows[${stage^^}]=$ns all=$((all + ns))
	done
	for stage in PARSE PLAN EXECUTE; do
		share=$((1000 * truth[$stage] / all_true))
		expect_between $((1000 * rows[$stage] / all)) $((share - 20)) $((share + 20)) "$stage's share in 1000 by $1"
	done
	expect_between "$all" $((all_true * 3 / 4)) $((all_true * 3 / 2)) "the CPU time by $1"
}

# bats test_tags=host,x86
@test "1:2:5 is measured within 2 points from each source" {
	sources=(--watch=global_stage --watch=library_thread_stage '--mark=str(arg1)@usdt:stages:enter'
		--mark=retval@uretprobe:classify --phases=stages --no-follow) # the last is no source, which leaves the annotation
	start_target "$SX/stages" spin
	for i in "${!sources[@]}"; do
		start_tracer stateprof -p "$TARGET" -F 1999 --format json -o "profile$i" "${sources[i]}"
		tracers[i]=$TRACER
		rm err
	done
	release_target
	for i in "${!sources[@]}"; do
		await "${tracers[i]}"
		mv "profile$i" out
		expect_true_shares "${sources[i]}"
	done
}

@test "stacks are whole without frame pointers, through libc, the vDSO and generated code" {
	start_target "$SX/deep"
	defer rm -f "/tmp/perf-$TARGET.map"
	start_tracer stateprof -p "$TARGET" -F 499 --format folded
	finish
	start='none;_start;__libc_start_main;[^;]*;main;shop::'
	# arm64's vDSO has no rules, so its direct caller is skipped.
	vdso="${X86:+clock_gettime;}((__kernel_)?clock_gettime|\[vdso\][^;]*)"
	expect_match out "${start}sort_orders;qsort_r;[^;]*;shop::compare_slowly;$vdso [0-9]"
	if [ -z "$X86" ]; then
		# There a stack goes on past generated code only through a caller that keeps a frame pointer.
		expect_match out '\[truncated\];shop::run_generated;jitted hot loop[ ;]'
		return
	fi
	expect_match out "${start}run_generated;jitted hot loop [0-9]"
	expect_equal "$(grep -E 'compare_slowly|jitted' out | grep -vE "^$start")" ''
}

# bats test_tags=host,x86
@test "a JVM's frames get their names from the map that it writes as it exits" {
	exits 0 stateprof -F 499 --format folded -o profile -- "$FX/jdk/bin/java" -XX:-UsePerfData \
		-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -cp "$SX" Spin
	rm "/tmp/perf-$(<out).map"
	expect_match profile $';start_thread;[^\n]*JavaMain;[^\n]*Spin\\.(main|mix)\\('
}

@test "threads that sleep through the whole trace have their time, state and stack" {
	start_target "$SX/stages" sleep
	exits 0 stateprof -p "$TARGET" --wall -d 300ms --format json --by comm,uid,stack --watch thread_stage \
		--watch library_thread_stage --watch stage_name --phases stages -f 'state != "IDLE/IDLE/IDLE/none"'
	expect_records row 'key.state key.comm key.uid count off_cpu_count' \
		'PARSE/PARSE/PARSE/none PARSE 0 0 1' 'PLAN/PLAN/PLAN/none PLAN 0 0 1' \
		'EXECUTE/EXECUTE/EXECUTE/none EXECUTE 0 0 1'
	elapsed=$(records summary elapsed_ns)
	while read -r ns stack; do
		expect_between "$ns" 300000000 "$elapsed" 'a wait'
		[[ $stack == *pause*doze*start_thread* ]] || fail "not the sleeper's stack: $stack"
	done < <(records row off_cpu_ns key.stack)
}

# bats test_tags=host
@test "a wait is one wait over many intervals, is no event, and is in the function that waits" {
	start_target "$SX/stages" sleep
	for keys in tid tid,stack; do
		exits 0 stateprof -p "$TARGET" --wall -i 100ms -d 350ms --format json --by "$keys" -f 'state == "PLAN"'
		expect_records total 'key.state off_cpu_count' 'PLAN 1'
		expect_records summary events 0
		expect_equal "$(($(records row off_cpu_ns | paste -sd +)))" "$(records total off_cpu_ns)"
	done
	exits 0 stateprof -p "$TARGET" --wall -d 100ms
	expect_match out "time off the CPU:.*PLAN +100.0%  (pause|[_a-z]*syscall_cancel[_a-z]*) \(libc"
	exits 0 stateprof -p "$TARGET" --wall -d 100ms --format folded --unwind fp
	expect_match out 'PLAN;\[off-cpu\];.*(pause|syscall_cancel[_a-z]*) [0-9]'
}

# bats test_tags=host
@test "no time is lost in a context switch" {
	trace_command stateprof --wall -g -- "$SX/rally"
	read -r _ rally_ns <target
	off_cpu_ns=$(($(records row off_cpu_ns | paste -sd +)))
	((off_cpu_ns >= rally_ns)) || fail "two threads shared a CPU for $rally_ns ns, but waited only $off_cpu_ns ns"
}

@test "on the whole machine and in a cgroup, the sleepers in scope are found" {
	needs guest
	start_target "$SX/stages" sleep
	exits 0 stateprof --wall -d 200ms --format json -x "$SX/stages" --watch thread_stage --by pid
	{ records row key && echo end; } >keys
	expect_text keys "PLAN $TARGET" $'\nunknown 1\n' $'\nunknown 2\n'

	mkdir groups
	mount -t cgroup2 none groups
	defer umount "$T/groups"
	mkdir groups/sleepers
	defer rmdir "$T/groups/sleepers"
	echo "$TARGET" >groups/sleepers/cgroup.procs
	exits 0 stateprof --wall -d 200ms --format json --cgroup "$T/groups/sleepers"
	expect_records row key IDLE PARSE PLAN EXECUTE
}

# bats test_tags=host
@test "PostgreSQL under pgbench splits into parse, plan and execute" {
	start_postgres
	"$POSTGRES_BIN/pgbench" -iq 2>/dev/null
	start_tracer stateprof -p "$POSTMASTER" --phases postgresql -F 1999 --format folded
	"$POSTGRES_BIN/pgbench" -Sn -c 2 -t 2500 >/dev/null
	stop_tracer
	# What the phases' probes cost is not passed off as PostgreSQL's own time.
	expect_match out ';(uprobe_notify_resume|handle_swbp)[^;]*;'
	# PostgreSQL's own functions for each phase are under that phase, unless a read or a lock is nested in it.
	for pair in query__parse=raw_parser query__plan=standard_planner query__execute=standard_ExecutorRun; do
		expect_equal "$(grep -F ";${pair#*=};" out | grep -Eo '^(query[^;]*|none)' | sort -u)" "${pair%=*}"
	done
}

# bats test_tags=host
@test "pg_sleep(1) is one second of its wait event" {
	start_postgres
	echo '0x09000002 PgSleep' >labels
	start_tracer stateprof -p "$POSTMASTER" --wall --watch '*my_wait_event_info:u32' --labels labels --format json
	slept_us=$(sql 'SELECT pg_sleep(1), (1e6 * extract(epoch FROM clock_timestamp() - now()))::int')
	stop_tracer
	read_rows off_cpu_ns
	expect_between "${rows[PgSleep]}" 980000000 $((${slept_us#|} * 1000)) PgSleep
}

# bats test_tags=host
@test "pprof has the state as a label" {
	pprof() {
		GOCACHE=$BUILD/go-cache go tool pprof -symbolize=none -sample_index=samples "$@" profile >report 2>&1
	}
	profile_faults pprof
	pprof -tags
	expect_match report 'state: Total 80[0-9].*50[0-9][^:]*: EXECUTE.*20[0-9][^:]*: PLAN.*10[0-9][^:]*: PARSE'
	pprof -top -tagfocus=state=PLAN
	expect_match report $'\n +20[0-9] [^\n]* fault\n.* 20[0-9] [^\n]* run_stages\n'
}

# bats test_tags=host,x86
@test "the flame page of a real profile draws each state at its width in Chromium" {
	profile_faults flame
	"$TOP/tests/unit/page-in-browser" "$TOP/tests/fixtures/state/flame_widths.js" <profile >out
	expect_equal "$(<out)" $'EXECUTE 625\nPARSE 125\nPLAN 250\nzoomed to PLAN, fault 1000'
}

# bats test_tags=host,x86
@test "the table has each state's share, bar and top functions" {
	profile_faults text
	expect_match profile 'EXECUTE +62\..%  (█){12}[^ ]+ +50. +50..PLAN +2[45]\..%  (█){4}[^ ]+ +20. +20..PARSE +12\..%'
	expect_match profile 'PLAN +(100|9[89])\..%  fault \(stages\)'
	trace_command stateprof --event page-faults --by ip --top 1 -f 'state == "PLAN"' --start usdt:counted:begin \
		-- "$SX/stages" fault
	expect_records row key.ip fault
}

# bats test_tags=host
@test "other events are counted, -n counts samples alone, and a missing counter is explained" {
	trace_command stateprof --event context-switches -- bash -c 'for i in {1..20}; do read -t 0.005 <> <(:); done; :'
	expect_between "$(records row estimate)" 20 2000 'the number of switches'
	trace_command stateprof --wall -F 999 -n 50 -- "$SX/stages" spin 3
	expect_records summary events 50
	[[ ! -e /sys/bus/event_source/devices/cpu && -n $X86 ]] || return 0
	exits 1 stateprof --event cycles -- true
	expect_refusal 'no cycles counter'
}

# bats test_tags=host,x86
@test "a profile with more rows than the kernel's table holds loses no sample and no stack" {
	start_target "$SX/counter"
	trace_target stateprof -F 9973 --watch count --by stack
	(($(records row key.state | wc -l) > 6000)) || fail 'there were too few rows to fill it'
	expect_records summary 'lost stacks_lost events' "0 0 $(jq -s '[.[] | select(.type == "row").count] | add' out)"
	expect_no_text out '"other"'
	(($(grep -c '"main"' out) * 100 > $(wc -l <out) * 99))
}

#!/usr/bin/env bats
# Both forms of --wall, against the time that the target measures itself.

load helpers
load wall

SHIFTS=$BUILD/fixtures/wall/shifts

# An emulated CPU misses the samples that fall due while the other one has its turn.
fast_rate() {
	in_guest && echo 47 || echo 997
}

@test "--wall=sample favours neither CPU nor sleep, even on the tracer's own CPU" {
	start_target taskset -c 0 "$SHIFTS" mix 4 50000
	start_tracer taskset -c 0 stateprof -p "$TARGET" --wall=sample -F "$(fast_rate)" --watch shift --format json
	finish
	expect_shares key.state "$(in_guest && echo 6 || echo 2)"
}

# bats test_tags=host,x86
@test "nor where the thread changes its state between any two looks" {
	start_target "$SHIFTS" mix 4 100
	# This tests the looks. With slack in its timers, the thread can fall into step with the CPU's samples: docs/state.md.
	echo 1 >"/proc/$TARGET/timerslack_ns"
	trace_target stateprof --wall=sample -F 1999 --watch shift
	expect_shares key.state 4
}

@test "a look gives the wait's whole stack and its system call, also if it began before the trace" {
	start_target "$SHIFTS" stall
	start_tracer stateprof -p "$TARGET" --wall=sample --watch shift --by sched,syscall,stack --format json -i 100ms
	wait_for_text out '"syscall":"read"' "$TRACER"
	finish
	jq -r 'select(.type == "total") | [.key.state, .key.sched, .key.syscall] + (.key.stack // [] | reverse) | join(";")' out >paths
	expect_match paths "START;sleeping;read;_start;[^ ]*;main;[^ ]*read[^ ]*;$DISPATCHER;"
	expect_match paths 'READ;sleeping;clock_nanosleep;_start;[^ ]*;main;stall;usleep;[^ ]*;hrtimer_nanosleep'
}

@test "sched tells waiting for a CPU from running, in both forms" {
	for wall in exact sample; do
		start_target "$SHIFTS" crowd 2
		trace_target stateprof --wall=$wall -F "$(fast_rate)" --watch shift --by sched -f 'state == WORK'
		expect_shares key.sched "$(in_guest && echo 10 || echo 4)"
	done
}

@test "and an uninterruptible wait from a sleep" {
	for wall in exact sample; do
		start_target "$SHIFTS" vfork
		trace_target stateprof --wall=$wall --no-follow --watch shift --by sched,syscall -f 'sched != runnable && state == READ'
		expect_equal "$(records row key.sched key.syscall off_cpu_ns | awk '$3 > 1e8 { print $1, $2 }')" 'io clone'
	done
}

@test "waits that repeat at one place are each counted once, under their own state" {
	start_target "$SHIFTS" flicker
	trace_target stateprof --wall --watch shift -i 50ms
	while read -r _ state truth; do
		seen=$(records total key.state off_cpu_count | sed -n "s/^$state //p")
		((seen >= truth - 10 && seen <= truth + 10)) || fail "$state has $seen waits, not $truth"
	done < <(grep ^TRUTH target)
}

# bats test_tags=host,x86
@test "and their time is whole" {
	start_target "$SHIFTS" mix 1 300
	trace_target stateprof --wall -F 1999 --watch shift
	expect_shares key.state 3
}

# bats test_tags=host
@test "a wait does not outlive its thread, even where the kernel skips a switch" {
	start_target "$SHIFTS" relay
	trace_target stateprof --wall --watch shift
	seen=$(records row key.state off_cpu_ns | sed -n 's/^NAP //p')
	truth=$(sed -n 's/^TRUTH //p' target)
	((seen <= truth && seen * 10 >= truth * 9)) || fail "they slept $seen ns, not $truth"
}

@test "a filter on duration keeps whole waits, even across intervals" {
	start_target "$SHIFTS" stall
	trace_target stateprof --wall --watch shift -f 'duration > 600ms && state != START' -i 100ms
	read -r state took count < <(jq -r 'select(.type == "total") | "\(.key.state) \(.off_cpu_ns) \(.off_cpu_count)"' out)
	expect_equal "$state $count" 'READ 1'
	((took >= 699000000 && took <= $(sed -n 's/^TRUTH //p' target))) || fail "it took $took ns"
	expect_no_text err warning
}

# bats test_tags=guest
@test "--wall=sample works in a cgroup and a pid namespace" {
	start_target "$SHIFTS" vfork
	group=/sys/fs/cgroup/wall-test
	mkdir "$group"
	defer rmdir "$group"
	echo "$TARGET" >"$group/cgroup.procs"
	trace_target stateprof --cgroup "$group" --wall=sample --watch shift -f 'sched == io && state == READ'
	expect_records row key.state READ
	exits 0 unshare --pid --fork --mount-proc stateprof --wall=sample --watch shift -f 'sched == io && state == READ' \
		--format json -o rows -- "$SHIFTS" vfork
	mv rows out
	expect_records row key.state READ
}

# bats test_tags=host
@test "the time that the tracer was stopped for goes to no state, and is counted" {
	start_target "$SHIFTS" stall
	start_tracer stateprof -p "$TARGET" --wall=sample --watch shift --format json
	kill -STOP "$TRACER"
	sleep 1.5
	kill -CONT "$TRACER"
	sleep 0.1
	stop_tracer
	expect_text err 'has no time off the CPU, as the tracer was stopped'
	read -r missed elapsed < <(records summary missed elapsed_ns)
	((missed >= 140 && $(records row off_cpu_ns) < elapsed - 1300000000)) || fail 'the gap was given to a state'
}

# bats test_tags=host
@test "--wall=sample runs nothing at a context switch" {
	start_target "$SHIFTS" stall
	start_tracer stateprof -p "$TARGET" --wall=sample --watch shift --by sched
	cat "/proc/$TRACER/fdinfo/"* >links 2>/dev/null || true
	finish
	expect_text links $'target_name:\ttask'
	expect_no_text links sched_switch
	expect_no_text links sched_wakeup
}

# bats test_tags=host
@test "what a form cannot do is refused" {
	exits 2 stateprof --wall=sample -f 'duration > 1ms' -- true
	expect_text err 'has no duration' 'the exact --wall'
	exits 2 stateprof --wall --by duration -- true
	expect_text err 'cannot be grouped by duration'
	exits 2 stateprof --wall --by sched+1 -- true
	expect_text err 'sched cannot be part of another value'
	exits 2 stateprof --wall sample -- true
	expect_refusal 'write --wall=sample'
	exits 2 stateprof --wall=often -- true
	expect_refusal 'exact|sample'
	exits 2 stateprof --wall=sample --pin /sys/fs/bpf/x --detach -- true
	expect_refusal 'needs the tracer to stay'
}

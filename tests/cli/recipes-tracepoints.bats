#!/usr/bin/env bats
# The recipes of docs/tracepoints.md that trace the whole machine, as the page spells them.
# bats file_tags=guest

load helpers
load recipes

TASKS=$BUILD/fixtures/tracepoints/tasks
DEVICES=$BUILD/fixtures/tracepoints/devices

# start_tool NAME [TITLE]: the command under the comment that starts with the title.
start_tool() {
	local command
	command=$(sed -n "/^# ${2:-$1:}/{ n; p }" "$TOP/docs/tracepoints.md")
	eval "in_background $command --format json </dev/null >$1.out 2>$1.err"
	recipe_tracers+=($!)
	wait_for_text "$1.err" $'\nTracing ' $! || fail "$(<"$1.err")"
}

run_target() {
	release_target
	await "$TARGET" "${1:-0}"
	stop_recipes
}

truth() {
	said TRUTH
}

# The guest's disk takes at least 2 ms for each request, and completes it in an interrupt.
@test "biolatency and biosnoop, and a read's statement when only its process is traced" {
	start_target "$DEVICES" disk
	start_tool biolatency
	start_tool biosnoop
	start_tracer functrace -p "$TARGET" block:block_rq_issue --end block:block_rq_complete --match sector \
		--mark 'str(arg0)@usdt:app:statement' --by pid,state --sum bytes --format json
	run_target
	await "$TRACER"
	expect_records row 'key count sum' "$TARGET SELECT "{'1 1 4096','2 2 16384','3 3 36864'}
	results_of biolatency
	expect_records row 'key count' 'vda 6'
	(($(records row hist.min) >= 2000000))
	results_of biosnoop
	expect_truth 'pid values.sector values.bytes'
	IFS=: read -r major minor </sys/block/vda/dev
	[[ $(records event values.major values.minor values.error values.rwbs | sort -u) == "$major $minor 0 R"?(S) ]]
}

# A second tracer's filter and keys show one thread's part of the recipe's total.
@test "runqlat has a span for each of a thread's sleeps, though others wake it and switch to it" {
	start_target "$TASKS" naps 30
	start_tool runqlat
	start_tracer functrace -p "$TARGET" sched:sched_{wakeup,switch} --end sched:sched_switch --match tid,next_pid \
		--by pid,comm --start syscalls:sys_enter_getppid --stop syscalls:sys_enter_getpgid --format json
	run_target
	await "$TRACER"
	expect_equal "$(records row probe key count | grep wakeup)" "sched:sched_wakeup $TARGET tasks $(truth)"
	results_of runqlat
	expect_equal "$(records row probe)" runq
	(($(records row count) > $(truth)))
}

@test "execsnoop and oomkill" {
	local group=/sys/fs/cgroup/small
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $group
	defer rmdir $group
	echo 4M >$group/memory.max
	start_tool execsnoop
	start_tool oomkill
	start_target "$TASKS" hog 64 'two words'
	echo "$TARGET" >$group/cgroup.procs
	run_target 137
	results_of oomkill
	expect_records event 'comm values.victim' "tasks $TARGET"
	results_of execsnoop
	records event pid values >execs
	expect_text execs "$TARGET $BASHPID $TASKS hog 64 two words"
}

@test "tcplife and tcpretrans" {
	start_target "$DEVICES" tcp
	start_tool tcplife
	start_tool bytes "tcplife's bytes"
	start_tool tcpretrans
	run_target
	results_of tcplife
	expect_same_lines "$(records event values.sport values.dport)" "$(said LIFE)"
	expect_equal "$(records event values.saddr_v6 values.daddr_v6 | sort -u)" '::ffff:127.0.0.1 ::ffff:127.0.0.1'
	(($(records event duration_ns | sort -n | head -n 1) >= 20000000))
	results_of bytes
	expect_same_lines "$(records event values)" "$(said BYTES)"
	results_of tcpretrans
	expect_same_lines "$(records event values)" \
		"$(said AGAIN | sed -E 's/([0-9]+) ([0-9]+)/::ffff:127.0.0.1 \1 ::ffff:127.0.0.1 \2 TCP_ESTABLISHED/')"
}

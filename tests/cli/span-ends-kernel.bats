#!/usr/bin/env bats
# Spans that end in an interrupt or in another task, and arguments at the returns of kernel functions.

load helpers

FIXTURES=$BUILD/fixtures/spans

@test "a span ends in a timer's interrupt, and keeps its start's process and state" {
	start_target "$FIXTURES/handover"
	trace_target functrace timer=tracepoint:timer:hrtimer_start --end tracepoint:timer:hrtimer_expire_entry \
		--match hrtimer --no-follow --watch stage --print softexpires,state
	expect_text target 'TRUTH timer'
	records event probe pid comm values >timers
	expect_text timers "$(sed -n 's/^TRUTH timer/timer/p' target)"
	expect_equal "$(records event pid | sort -u)" "$TARGET"
}

@test "a span ends in a process that is out of scope, whose other ends are not counted" {
	start_target "$FIXTURES/handover"
	trace_target sdttrace child=usdt:handover:spawned --end tracepoint:sched:sched_process_exit --match arg0,tid \
		--no-follow --watch stage --print arg0,state
	expect_truth 'probe pid values' child
	# The one that is unmatched is the target's own thread; at its last exit the trace may be over.
	[[ $(records summary unfinished unmatched) == '0 '[12] ]]
}

@test "with -t, a span ends in another thread of its process, and not in another process" {
	start_target "$FIXTURES/handover"
	start_tracer sdttrace -t "$TARGET" --format json request=usdt:handover:request --end usdt:handover:reply --match arg0
	finish
	expect_truth 'probe tid values.arg0' request
	expect_records summary 'unfinished unmatched' '1 0'
}

@test "a kernel function's return has its entry's arguments, with every back end" {
	local backend backends=(syscall)
	! has kprobes || backends=(kprobe)
	! has fentry || backends+=(fentry)
	! has kprobe_multi || backends+=(kprobe_multi)
	for backend in "${backends[@]}"; do
		trace_command functrace read=fexit:sys_read --end sys_exit_group --match 'arg0,999' --unfinished only \
			--backend "$backend" -f 'arg0 == 77' --print 'arg0,str(arg1,retval),retval' -- "$FIXTURES/results"
		expect_truth 'probe values' read
	done
}

#!/usr/bin/env bats
# What the kernel's version can change about tracepoints: their counts, their formats, and the hits that it skips.

load helpers
load pins

TASKS=$BUILD/fixtures/tracepoints/tasks

# perf counts the same run, so this also shows that its hits are not taken from it. It mounts tracefs by itself.
# The keys make some tracepoints go through a perf event; the others go through a raw tracepoint.
# sched_process_exit is left out, as some kernels stop perf's counters before it fires.
@test "counts equal perf stat's" {
	local events=(raw_syscalls:sys_{enter,exit} syscalls:sys_{enter_close,exit_kill,exit_clone,exit_rt_sigreturn}
		signal:signal_{generate,deliver} sched:sched_process_{fork,exec} ${X86:+exceptions:page_fault_user})
	trace_command functrace "${events[@]/#/t:}" --by comm,sig${X86:+,error_code} \
		-- unshare --mount perf stat -x ' ' -o perf "${events[@]/#/--event=}" "$TASKS" calls 100
	expect_text perf '100  syscalls:sys_enter_close'
	expect_same_lines \
		"$(records row probe count key.comm | awk '$3 ~ /^(tasks|exe)$/ { n[$1] += $2 } END { for (p in n) print n[p], p }')" \
		"$(awk '$1 + 0 { print $1, $2 }' perf)"
}

@test "strings of variable length and arguments through pointers are read with no tracefs, and nothing is mounted or enabled" {
	start_target "$TASKS" execs 8
	# shellcheck disable=SC2016
	start_tracer unshare --mount sh -c 'umount -q /sys/kernel/tracing; exec "$@"' - functrace -p "$TARGET" --format json \
		exec=sched:sched_process_exec raw=rawtracepoint:sched_process_exec \
		--print 'filename,args.pid,raw=bprm->filename,tid=p->pid'
	expect_no_text "/proc/$TRACER/mounts" tracefs
	expect_equal "$(unshare --mount sh -c 'mount -t tracefs none /mnt && cat /mnt/events/enable')" 0
	finish
	records event probe values >execs
	expect_same_lines "$(sed -n 's/^exec \(.*\) null null$/TRUTH \1/p' execs)" "$(grep TRUTH target)"
	expect_same_lines "$(sed -n 's/^raw null null /TRUTH /p' execs)" "$(grep TRUTH target)"
}

@test "a task's state has its name, and its sleeps are as many as it says" {
	trace_command functrace sched:sched_switch --by prev_state -f 'prev_state == S || prev_state == D' \
		--start syscalls:sys_enter_getppid --stop syscalls:sys_enter_getpgid -- "$TASKS" naps 20
	expect_equal "TRUTH $(records row count | awk '{ n += $1 } END { print n }')" "$(grep TRUTH target)"
	[[ $(records row key) == *S* ]]
}

@test "an array of variable length has its elements, and no others" {
	kernel_at_least 7 3 || skip 'needs the tracepoints of Landlock'
	trace_command functrace landlock:landlock_check_rule_inode --print 'grants,grants[1]' -- "$TASKS" sandboxes 3
	expect_records event values '8 null' '8 8 8' '8 8 8 8'
}

# Timer interrupts come amid the program of the system calls. The raw tracepoint's is not skipped for that.
@test "the hits that the kernel skips are counted" {
	local all seen missed
	trace_command functrace raw_syscalls:sys_enter signal:signal_generate rawtracepoint:signal_generate \
		-f 'id == 9999 || sig == 14' -c -- "$TASKS" hail 400
	records row probe count >counts
	all=$(sed -n 's/^signal_generate //p' counts) seen=$(sed -n 's/^signal:signal_generate //p' counts)
	missed=$(records summary missed)
	if [ -z "$X86" ] && ! kernel_at_least 6 2; then
		expect_text err 'those cannot be counted'
		return
	fi
	((seen < all && seen + missed >= all)) || fail "of $all hits, $seen were seen and $missed missed"
	expect_text err missed
}

@test "a detached pin goes on counting" {
	start_target "$TASKS" calls 7
	detach functrace signal:signal_deliver syscalls:sys_enter_close rawtracepoint:sched_process_fork --by sig
	release_target
	await "$TARGET"
	show_json
	expect_records row 'probe key count' 'signal:signal_deliver 10 7' 'syscalls:sys_enter_close null 7' \
		'sched_process_fork null 3'
	inside 0 tracepin remove "$DIR"
	expect_no_pins
}

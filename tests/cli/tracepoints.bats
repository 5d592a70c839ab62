#!/usr/bin/env bats
# How tracepoints are named and listed, and the parts that they can play. See also kernel-tracepoints.bats.
# bats file_tags=host

load helpers

CLOSE=$((X86 ? 3 : 57)) # the number of that system call

TASKS=$BUILD/fixtures/tracepoints/tasks

@test "perf's and bpftrace's spellings, and globs, name the same tracepoint in both commands" {
	for probe in {tracepoint:,t:,}syscalls:sys_enter_close t:sys_enter_close 't:sys*:sys_ent?r_close' 'syscalls:*r_close'; do
		trace_command functrace "$probe" -c -- "$TASKS" calls 5
		expect_counts 'syscalls:sys_enter_close 5'
	done
	trace_command sdttrace 'signal:*' 'forks=rawtracepoint:sched_process_fo*' --exclude t:signal:signal_generate -c \
		-- "$TASKS" calls 5
	expect_counts 'signal:signal_deliver 5' 'forks 3'
}

@test "a marker wins the bare spelling, and not the others" {
	trace_command sdttrace task:task_newtask -c -- "$TASKS" calls
	expect_counts 'task:task_newtask 1'
	trace_command sdttrace t:task:task_newtask -c -- "$TASKS" calls
	expect_counts 'task:task_newtask 3'
}

@test "a listing has the fields and their types" {
	exits 0 functrace -l sched:sched_process_exec rawtracepoint:sched_process_fork
	expect_match out 'tracepoint:sched:sched_process_exec +\(char filename\[\], pid_t pid, pid_t old_pid\)'
	expect_match out 'rawtracepoint:sched_process_fork +\(struct task_struct \*parent, struct task_struct \*child\)'
	exits 0 sdttrace -l 't:signal:*deliver' --format json
	expect_equal "$(jq -r '.args[]? | "\(.name) \(.type)"' out | head -n 2)" $'sig int\nerrno int'
}

# The kernel refuses a program that could read past the end of a record. These have records of many lengths.
@test "a glob's fields can all be read" {
	trace_command functrace 't:sched:sched_process_*' 't:signal:*' 't:task:*' 'rawtracepoint:signal_*' -- "$TASKS" calls
	expect_no_text err warning
	expect_no_text out null
}

@test "completion offers groups and names" {
	# shellcheck source=/dev/null
	source "$TOP/packaging/bash-completion"
	for word in tracepoint:signal:signal_gen t:signa rawtracepoint:signal_gen; do
		COMP_LINE="functrace $word" COMP_POINT=99 COMP_WORDBREAKS=' :=' _probekit
		[[ ${COMPREPLY[-1]} == ?(signal:)signal_generate ]] || fail "$word gives ${COMPREPLY[*]}"
	done
}

@test "the examples of its page run" {
	local example examples
	start_postgres
	mapfile -t examples < <(sed -n 's/ *# .*//; /^functrace -p PID/p' "$TOP/docs/tracepoints.md")
	((${#examples[@]} >= 5))
	for example in "${examples[@]}"; do
		eval "exits 0 ${example/PID/$POSTMASTER} -d 1ms"
		expect_text err 'Tracing ' ' lost, '
	done
}

@test "every format of this kernel is understood" {
	exits 0 functrace -l 't:*:*'
	(($(wc -l <out) > 500))
	expect_equal "$(grep 'not traced' out | grep -v '^tracepoint:ftrace:')" ''
}

@test "a wrong name is refused with the right one" {
	exits 2 functrace t:sched:sched_swtch -- "$TASKS"
	expect_refusal 'no tracepoint sched:sched_swtch' 'did you mean sched:sched_switch'
	exits 2 functrace t:block:sched_switch -- "$TASKS"
	expect_refusal 'did you mean sched:sched_switch'
	exits 2 functrace rawtracepoint:sched_swtch -- "$TASKS"
	expect_refusal 'no raw tracepoint' 'did you mean sched_switch'
	exits 2 functrace sched:sched_switch --by nxt_pid -- "$TASKS"
	expect_refusal 'did you mean next_pid'
	exits 2 functrace sched:sched_switch --span -- "$TASKS"
	expect_refusal 'no end to pair with' --end
	exits 2 functrace t:ftrace:print -- "$TASKS"
	expect_refusal 'not a tracepoint'
}

@test "the fields of too many are refused, and they can still be counted" {
	exits 2 functrace 'signal:*' --max-functions 1 -- "$TASKS" calls
	expect_refusal '2 tracepoints are too many' '--max-functions 2'
	trace_command functrace 'signal:*' --max-functions 1 -c -- "$TASKS" execs 0
	expect_counts 'signal:signal_generate 0' 'signal:signal_deliver 0'
}

@test "a field that is named like a built-in value is args.NAME, and a warning says so" {
	trace_command functrace t:task:task_newtask --print pid,args.pid -- "$TASKS" execs 1
	expect_text err 'for the field of task:task_newtask, write args.pid'
	read -r parent child < <(records event values)
	expect_equal "$parent" "$(records event pid)"
	expect_text target "/exe $child"
}

@test "a system call has its arguments, its number and its result" {
	trace_command functrace syscalls:sys_enter_close --span --print 'fd:s32,__syscall_nr,ret' -- "$TASKS" calls 2
	expect_records event values "-7 $CLOSE -9" "-7 $CLOSE -9"
}

@test "an array, flags and a function's address are shown as what they are" {
	trace_command functrace raw_syscalls:sys_enter --print 'args[0]:s32,args' -f "id == $CLOSE" -- "$TASKS" calls
	expect_equal "$(jq -c 'select(.type == "event") | [.values[]] | [.[0], (.[1] | length)]' out)" '[-7,6]'
	trace_command functrace timer:hrtimer_start --by function,mode -- "$TASKS" naps 2
	records row key >keys
	expect_text keys 'hrtimer_wakeup REL'
	trace_command functrace kmem:kmalloc --by call_site,gfp_flags -- "$TASKS" calls
	records row key >keys
	expect_match keys '[a-z_]+\+0x[0-9a-f]+ GFP_KERNEL(_ACCOUNT)?\|__GFP_ZERO'
}

@test "every field is shown, also past the twelfth" {
	exits 0 functrace -l tcp:tcp_probe --format json
	fields=$(jq -c 'select(.args) | [.args[].name]' out)
	(($(jq length <<<"$fields") > 12))
	trace_command functrace tcp:tcp_probe -n 1 -- "$BUILD/fixtures/tracepoints/devices" tcp
	expect_equal "$(jq -c 'select(.type == "event") | .values | keys_unsorted' out)" "$fields"
	expect_records event 'values.saddr values.family' '127.0.0.1 AF_INET'
}

@test "strs() joins a command line, and says when it is cut" {
	local line='strs(p->mm->arg_start,p->mm->arg_end-p->mm->arg_start)'
	trace_command functrace rawtracepoint:sched_process_exec --print "$line" -- "$TASKS" none '' last
	expect_records event values "$TASKS none  last"
	exits 0 functrace rawtracepoint:sched_process_exec --print "a=$line" --strlen 8 -- "$TASKS" none
	expect_text out "a=\"${TASKS:0:8}\"..."
}

@test "a marker's text keys a tracepoint's totals" {
	trace_command functrace signal:signal_generate --mark 'str(arg0)@usdt:app:statement' --by state,sig --sum sig \
		-f 'state == "first" || sig == 12' -- "$TASKS" statements
	expect_records row 'key count sum' 'first 10 2 20' 'second 12 3 36'
}

@test "tracepoints mark, gate and phase a marker's hits" {
	trace_command sdttrace usdt:app:step --mark newcomm@task:task_rename --by state -- "$TASKS" statements
	expect_records row 'key count' 'parsing 1' 'running 4'
	trace_command sdttrace usdt:app:step -c --start syscalls:sys_enter_getppid --stop t:syscalls:sys_exit_getpgid \
		-- "$TASKS" statements
	expect_counts 'app:step 1'
	trace_command sdttrace usdt:app:step signal:signal_generate -c -f 'state == "late"' \
		--phase late=syscalls:sys_enter_getppid,syscalls:sys_enter_getpgid -- "$TASKS" statements
	expect_counts 'app:step 1' 'signal:signal_generate 3'
}

@test "a span runs from a marker to a tracepoint, and the other way" {
	trace_command sdttrace usdt:app:statement --end task:task_rename --print 'str(arg0),newcomm' -- "$TASKS" statements
	expect_records event values 'first parsing' 'second running'
	trace_command sdttrace task:task_rename --end usdt:app:step --print newcomm -- "$TASKS" statements
	expect_records event values parsing running
}

@test "a span that a child ends keeps its start's process and state" {
	start_target "$TASKS" execs 3
	trace_target functrace sched:sched_process_fork --end sched:sched_process_exec --match child_pid,args.pid \
		--no-follow --mark ret@syscalls:sys_exit_read --print filename,child_pid,state
	expect_truth 'values.filename values.child_pid'
	expect_equal "$(records event pid values.state | sort -u)" "$TARGET 1"
}

@test "a stack runs from the tracepoint's function into the program, without the tracer's frames" {
	trace_command functrace signal:signal_generate rawtracepoint:signal_generate --by stack,sig -- "$TASKS" calls 2
	records row key.stack >stacks
	expect_equal "$(grep -cE '^_*send_signal.* kill signal_self calls main' stacks)" 2
}

is_unloaded() {
	! bpftool prog show id "$1" &>/dev/null
}

@test "a killed tracer leaves no program attached" {
	start_target "$TASKS" calls
	start_tracer functrace -p "$TARGET" signal:signal_generate rawtracepoint:signal_deliver
	mapfile -t programs < <(sed -n 's/^prog_id:\t//p' "/proc/$TRACER"/fdinfo/* | sort -u)
	((${#programs[@]} >= 2))
	kill -KILL "$TRACER"
	for program in "${programs[@]}"; do
		wait_until is_unloaded "$program"
	done
}

@test "without root, the refusal names the way that needs no tracefs" {
	share_with_nobody "$BUILD/bin/functrace"
	exits 1 "${AS_NOBODY[@]}" ./functrace -l 't:sched:*'
	expect_refusal tracefs sudo rawtracepoint:NAME
	exits 0 "${AS_NOBODY[@]}" ./functrace -l rawtracepoint:sched_switch
}

@test "in a pid namespace, matching tid with a field draws a warning" {
	exits 0 unshare --pid --fork --mount-proc functrace sched:sched_wakeup --end sched:sched_switch --match tid,next_pid \
		-c -- "$TASKS" naps
	expect_text err 'in a pid namespace' args.pid,next_pid
}

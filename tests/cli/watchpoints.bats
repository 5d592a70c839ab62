#!/usr/bin/env bats
# Watchpoints, against the stores that the target reports.
# bats file_tags=x86

load helpers

MACHINE=$BUILD/fixtures/watchpoints/machine
TRANSITION='values.previous values.value'

watch() {
	trace_target sdttrace --print previous,value "$@"
}

expect_no_warning() {
	expect_no_text err warning
}

@test "each store is an event, also of the same value or by the kernel, and the start line gives its cost" {
	start_target "$MACHINE" steps
	watch watchpoint:state
	expect_truth "$TRANSITION"
	expect_match err 'watchpoints, at about [0-9]+ us a store'
	expect_no_warning
}

# bats test_tags=host
@test "in a 32-bit, a static and a stripped program" {
	for variant in ${X86:+32/state} static/machine.c:state stripped/state:s32; do
		start_target "$MACHINE-${variant%/*}" steps
		watch "watchpoint:${variant#*/}"
		expect_truth "$TRANSITION"
	done
}

@test "a global is watched in new threads, in a child and after an exec" {
	start_target "$MACHINE" family
	watch watchpoint:state
	expect_truth "$TRANSITION"
	expect_no_warning
}

# bats test_tags=host
@test "--no-follow keeps to the threads, and totals give the table of transitions" {
	start_target "$MACHINE" family
	trace_target sdttrace watchpoint:state --no-follow --by previous,value
	expect_same_lines "$(records row key.previous key.value count)" "$(for i in {7..26}; do echo "$i $((i + 1)) 1"; done)"
}

@test "a thread-local is watched at each thread's own address" {
	start_target "$MACHINE" locals
	watch watchpoint:own
	expect_truth "$TRANSITION"
	expect_no_warning
}

# bats test_tags=host
@test "a new thread that cannot be held is warned of" {
	start_target "$MACHINE-static" locals
	watch watchpoint:own
	expect_text err '3 new thread(s) ran before they were watched'
}

@test "a launched command is watched from its first store, in its program and in a library" {
	trace_command sdttrace watchpoint:state --print previous,value -- "$MACHINE" again
	expect_truth "$TRANSITION"
	trace_command sdttrace watchpoint:gear --print previous,value -- "$MACHINE" library
	expect_truth "$TRANSITION"
	expect_no_warning
}

# QEMU reports a debug register again when another one traps.
# bats test_tags=host
@test "a field behind a pointer is followed when the pointer changes, with a warning" {
	start_target "$MACHINE" pointer
	start_tracer sdttrace -p "$TARGET" 'watchpoint:current->step' --print previous,value --format json -v
	release_target
	wait_for_text err 'watching current->step at its new address' "$TRACER"
	finish
	expect_truth "$TRANSITION"
	expect_text err 'a pointer to a watched variable changed'
}

# bats test_tags=host
@test "previous spans the processes that share the memory" {
	start_target "$MACHINE" shared
	watch 'watchpoint:current->step'
	expect_truth "$TRANSITION"
	expect_text err 'is in shared memory'
}

@test "racing stores are all counted, and a wrong previous is never given in silence" {
	start_target "$MACHINE" race
	watch watchpoint:state
	stores=$(sed -n 's/^TRUTH //p' target)
	expect_records summary events "$stores"
	doubtful=$(records event values.previous values.value | awk '$1 + 1 != $2 || $1 == "null"' | wc -l)
	wrong=$(records event values.previous values.value | awk '$1 + 1 != $2 && $1 != "null"' | wc -l)
	((!doubtful)) || expect_text err 'may have raced'
	((wrong * 10 <= doubtful + 10)) || fail "$wrong of $doubtful raced stores have a wrong previous"
}

@test "a span from one store to the next is the time in each state, whichever thread ends it" {
	start_target "$MACHINE" timed
	trace_target sdttrace watchpoint:phase --span --print value
	while read -r _ name least most; do
		took=$(records event values.value duration_ns | sed -n "s/^$name //p")
		((took >= least && took <= most)) || fail "$name took $took ns, not $least to $most"
	done < <(grep ^TRUTH target)
	expect_records summary 'events unfinished' '2 1'
}

@test "-g shows who stored it, and a filter picks the stores" {
	start_target "$MACHINE" steps
	trace_target sdttrace watchpoint:state -g -f 'value < 0'
	expect_records summary events 2
	expect_equal "$(jq -r 'select(.type == "event") | .values.stack | join(" ") | test("store_twice.*main")' out | uniq)" true
}

# bats test_tags=host
@test "a watchpoint is a mark, for another probe's state" {
	start_target "$MACHINE" timed
	trace_target sdttrace uprobe:start_working --mark value@watchpoint:phase --by state
	expect_records row 'key.state count' 'none 1'
	start_target "$MACHINE" steps
	trace_target sdttrace uretprobe:store_twice --mark value@watchpoint:state --by state
	expect_records row 'key.state count' '-3 1'
}

# bats test_tags=host
@test "a watchpoint is a gate, and the end of another probe's span" {
	start_target "$MACHINE" steps
	trace_target sdttrace uretprobe:store_twice --start watchpoint:state -c
	expect_records summary events 1
	start_target "$MACHINE" steps
	trace_target sdttrace uprobe:store_twice --end watchpoint:state --print previous,value
	expect_records event "$TRANSITION" '7 -3'
}

# bats test_tags=host
@test "what cannot be watched is refused, with the cause" {
	start_target "$MACHINE" greedy
	exits 1 sdttrace -p "$TARGET" watchpoint:state
	expect_refusal 'has no free debug register'
	exits 2 sdttrace -p "$TARGET" watchpoint:odd.name
	expect_refusal 'has 3 bytes' '1, 2, 4 or 8'
	exits 2 sdttrace -p "$TARGET" watchpoint:odd.flag
	expect_refusal 'bit field'
	exits 2 sdttrace -p "$TARGET" watchpoint:tight.second
	expect_refusal 'not a multiple of its 4 bytes'
	exits 2 sdttrace -p "$TARGET" watchpoint:state+1
	expect_refusal 'has no address'
	exits 2 sdttrace -p "$TARGET" 'watchpoint:odd.name[state]'
	expect_refusal 'depends on another variable'
	exits 2 sdttrace -x "$MACHINE" watchpoint:state
	expect_refusal 'names no process'
	exits 2 sdttrace -p "$TARGET" watchpoint:staet
	expect_refusal 'no variable staet' 'state'
	exits 2 sdttrace -p "$TARGET" watchpoint:{state,phase,own,gear,odd:u8}
	expect_refusal 'debug registers'
}

@test "a killed tracer leaves every debug register free" {
	start_target "$MACHINE" spare
	start_tracer sdttrace -p "$TARGET" watchpoint:state watchpoint:own
	kill -KILL "$TRACER"
	await "$TRACER" any
	release_target
	await "$TARGET"
	expect_text target 'FREE 4'
}

# bats test_tags=host
@test "a debugger's own watchpoint on the same variable keeps working" {
	start_target "$MACHINE" steps
	start_tracer sdttrace -p "$TARGET" watchpoint:state --print previous,value --format json
	in_background gdb -nx -batch -p "$TARGET" -ex 'watch state' -ex 'shell echo WATCHING' -ex continue -ex detach >debugger 2>&1
	debugger=$!
	wait_for_text debugger WATCHING "$debugger"
	finish
	await "$debugger"
	expect_text debugger 'Hardware watchpoint' 'Old value = 7' 'New value = -3'
	expect_truth "$TRANSITION"
}

# bats test_tags=host
@test "PostgreSQL's wait event is PgSleep as many times as pg_sleep was called" {
	start_postgres
	start_tracer sdttrace -p "$POSTMASTER" 'watchpoint:*my_wait_event_info:u32' --by value --format json -v
	# Each call waits at least once, and more only if it is woken early. The first statement lets the tracer follow the
	# new backend's pointer.
	mkfifo statements
	in_background "$POSTGRES_BIN/psql" -XAtq -f statements >answers
	client=$!
	exec {statements}>statements
	echo 'SELECT pg_backend_pid();' >&"$statements"
	wait_until test -s answers
	wait_for_text err "at its new address in thread $(<answers)" "$TRACER"
	printf 'SELECT pg_sleep(0.02);\n%.0s' {1..7} >&"$statements"
	exec {statements}>&-
	await "$client"
	stop_tracer
	expect_equal "$(records row key.value count | sed -n "s/^$((0x09000002)) //p")" 7
}

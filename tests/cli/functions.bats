#!/usr/bin/env bats
# User functions in C: how they are found, and their arguments.

load helpers

@test "parameters have their names and types from DWARF, on the stack too" {
	start_target "$FX/functions"
	trace_target sdttrace 'uprobe:order_*'
	expect_truth 'probe values' order_
	expect_match out '"item": ?"bolts"'
}

# bats test_tags=x86
@test "a 32-bit program's arguments are on its stack" {
	trace_command sdttrace 'uprobe:order_*' -- "$FX/functions-32"
	expect_truth 'probe values' order_
}

@test "statics with one name, an IFUNC, and every version of an imported function" {
	start_target "$FX/functions"
	trace_target sdttrace uprobe:helper uprobe:indirect "uprobe:$FX/functions:versioned" --print arg0
	expect_truth 'probe values' '@(helper|indirect|versioned)'
}

@test "a return probe has the return value" {
	trace_command sdttrace uretprobe:order_add --print retval -- "$FX/functions"
	expect_records event values 30 400
}

# bats test_tags=host
@test "a function by address, by offset, and in a command named without its path" {
	address=$(nm "$FX/functions" | awk '$3 == "order_add" { print $1 }')
	PATH=$PATH:$FX trace_command sdttrace -c "address=uprobe:$FX/functions:0x$address" offset=uprobe:two_steps+$((X86 ? 5 : 4)) \
		command=uprobe:functions:order_total -- "$FX/functions"
	expect_counts 'address 2' 'offset 1' 'command 1'
}

# bats test_tags=host
@test "an offset inside an instruction is refused" {
	exits 2 sdttrace uprobe:two_steps+2 -- "$FX/functions"
	expect_refusal instruction
	expect_no_text out READY
}

# bats test_tags=host
@test "a stripped program's functions come from the file that its debuglink names" {
	trace_command sdttrace uprobe:order_add -- "$FX/functions-split"
	expect_truth 'probe values' order_add
}

# bats test_tags=guest
@test "a stripped program's functions come from the file with its build ID" {
	id=$(readelf -n "$FX/functions-split" | awk '/Build ID/ { print $3 }')
	install -D "$FX/functions-split.debug" "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	defer rm "/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	cp "$FX/functions-split" "$FX/libversions.so" .
	trace_command sdttrace uprobe:order_add -- ./functions-split
	expect_truth 'probe values' order_add
}

# bats test_tags=guest
@test "libc names the C library" {
	start_target "$FX/strings"
	trace_target sdttrace uprobe:libc:memfd_create --print 'str(arg0)'
	expect_records event 'probe values' 'memfd_create page'
}

@test "an instruction that the kernel cannot probe is never a silent 0, though nothing has mapped it yet" {
	exits 1 sdttrace -c --at-entry uprobe:starts_locked -- "$FAULTS/awkward"
	expect_refusal 'cannot probe' starts_locked
	expect_no_text out READY
	for program in awkward ${X86:+awkward-32}; do
		trace_command sdttrace -c --at-entry 'uprobe:starts_*' -- "$FAULTS/$program"
		records row probe count >counts
		expect_text counts 'starts_plainly 1'
		for name in locked with_segment halted trapped long_nop vector; do
			has_text counts "starts_$name 1" || expect_text err "(starts_$name)"
		done
	done
}

# bats test_tags=host
@test "return probes on every function spare those that need their return address, and a thread's clean-up" {
	for program in returns ${X86:+returns-pie32}; do
		trace_command sdttrace -c 'uretprobe:*' -- "$FAULTS/$program"
		expect_text target 'ARGC 1 CALLER 1 1'
		records row probe count >counts
		expect_text counts 'knows_its_caller 2' 'asks_in_a_tail_call 1' 'main 1'
	done
	trace_command sdttrace uretprobe:leaves_thread -- "$FAULTS/returns-unwinding"
	expect_text target 'CLEANUPS 1'
	expect_records event values 5
}

# bats test_tags=host
@test "an untyped register gets a warning where a negative int would change the answer" {
	for query in '-f retval<0' '-f retval==-3' '-f arg1>5' '--sum retval' '--hist arg1'; do
		read -ra words <<<"$query"
		trace_command sdttrace uprobe:run --span "${words[@]}" -- "$BUILD/fixtures/state/wrapped-untyped"
		expect_text err 'has no debug information' ':s32'
	done
	trace_command sdttrace uprobe:run --span -f 'retval:s32 < 0 && arg0 != 0' --sum arg1:s32 \
		-- "$BUILD/fixtures/state/wrapped-untyped"
	expect_records row 'count sum' '1 -3'
	expect_no_text err warning
}

#!/usr/bin/env bats
# At a return probe, arguments are those of the entry.

load helpers

RESULTS=$BUILD/fixtures/spans/results
# Each return starts a span, which nothing ends.
FROM_RETURN=(--end usdt:results:done --match 'retval,999' --unfinished only)

# bats test_tags=host
@test "a span that starts at a return has the arguments, and reads what they point to then" {
	trace_command sdttrace uretprobe:fill "${FROM_RETURN[@]}" --print 'str(buffer),size,arg2,retval' -- "$RESULTS"
	expect_truth 'probe values' fill
	trace_command sdttrace uretprobe:fill "${FROM_RETURN[@]}" --print 'str(arg0),arg1:s32,arg2:s32,retval:s32' \
		-- "$RESULTS-stripped"
	expect_truth 'probe values' fill
}

@test "each level of a recursion has its own, after a longjmp, with either kind of return probe" {
	local kinds=(kernel)
	in_guest || kinds+=(instructions)
	for returns in "${kinds[@]}"; do
		trace_command sdttrace uretprobe:descend "${FROM_RETURN[@]}" --print level,sink,retval --returns "$returns" \
			-- "$RESULTS"
		expect_truth 'probe values' descend
	done
}

# bats test_tags=host,x86
@test "those on the stack are as they were passed, though the function writes over them" {
	for program in "$RESULTS" "$RESULTS-32"; do
		trace_command sdttrace uretprobe:many "${FROM_RETURN[@]}" --print a,h,i,range.last,retval -- "$program"
		expect_truth 'probe values' many
	done
	trace_command sdttrace uretprobe:widen --end usdt:results:done --print by -- "$RESULTS-32"
	expect_records event values 33
}

# bats test_tags=host
@test "they can be the key at either end, and a mark" {
	trace_command sdttrace uretprobe:lock --end uretprobe:unlock --match mutex --print mutex:u64 --unfinished include \
		-- "$RESULTS"
	expect_truth 'probe values unfinished' lock
	trace_command sdttrace usdt:results:done --mark 'number@uretprobe:fill' --print state -- "$RESULTS"
	expect_records event values 42
}

# bats test_tags=host
@test "they are unreadable for a call that began before the trace" {
	start_target "$RESULTS"
	trace_target sdttrace uretprobe:wait_for_test "${FROM_RETURN[@]}" --print number,retval --returns instructions
	expect_records event values 'null 5'
}

# bats test_tags=host
@test "a return by itself shows the strings that its call was given, and globals as they are when it fires" {
	trace_command sdttrace uretprobe:fill --print 'str(buffer),str(buffer,retval),sink,retval+sink' -- "$RESULTS"
	expect_records event values 'stale item42 6 12'
	trace_command sdttrace uretprobe:descend --print level,sink,retval -- "$RESULTS"
	expect_truth 'probe values' descend
	trace_command sdttrace uretprobe:fill --print sink -- "$RESULTS"
	expect_records event values 6
}

# bats test_tags=host
@test "after() reads at the return what the call has stored, and is unreadable where no end came" {
	trace_command sdttrace uretprobe:fill --print 'str(arg0),after(str(arg0)),after(str(buffer,size-14))' -- "$RESULTS"
	expect_records event values 'stale item42 it'
	trace_command sdttrace uprobe:lock --span --by '*mutex,after(*mutex),after(*mutex)-*mutex' -- "$RESULTS"
	expect_records row 'key count' '0 1 1 3'
	trace_command sdttrace uprobe:lock --end uprobe:unlock --match arg0 --unfinished include --print 'after(sink)' \
		-- "$RESULTS"
	expect_records event values 0 0 null
	exits 2 sdttrace uprobe:lock --print 'after(*mutex)' -- "$RESULTS"
	expect_refusal 'after() is read at a return' --span
}

# bats test_tags=host
@test "a goroutine's are its own, and a pointer into its stack follows the stack" {
	trace_command sdttrace uretprobe:main.store --end uprobe:main.main --match 'retval,999' --unfinished only \
		--print 'id,*result,retval' -- "$RESULTS-go"
	expect_truth values
}

# bats test_tags=host,x86
@test "more words than can be saved are refused" {
	exits 2 sdttrace uretprobe:sum_row "${FROM_RETURN[@]}" --print "$(echo row.cell{0..16} | tr ' ' ,)" -- "$RESULTS"
	expect_refusal 'at most 16 words'
}

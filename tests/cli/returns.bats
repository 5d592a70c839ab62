#!/usr/bin/env bats
# Seeing a user function return, without harm to programs that switch stacks, and through its tail calls.

load helpers

RETURNS=$BUILD/fixtures/returns
RISK='needs a kernel return probe'

# Every job ended in its own fiber, and the spans are those jobs.
expect_jobs() {
	expect_equal "$(grep -cE '^TRUTH ([0-9]+) \1$' target)" 21
	expect_truth values
	expect_records summary 'unfinished unmatched' '0 0'
}

@test "fibers return to their own callers, and their calls keep their own ends" {
	for step in 1 6; do
		trace_command sdttrace uprobe:work --span --print job,retval -- "$RETURNS/fibers" calls "$step"
		expect_jobs
		# On arm64 the kernel steps over every first instruction, and that has a warning.
		expect_no_text err "warning: $([ -n "$X86" ] || echo work)"
	done
}

# bats test_tags=host
@test "a call that another thread takes over keeps its end" {
	trace_command sdttrace uprobe:work --span --print job,retval -- "$RETURNS/fibers" migrating 3
	expect_jobs
}

@test "a leaf that switches stacks is not taken for a safe one" {
	trace_command sdttrace uretprobe:switch_stacks -c -- "$RETURNS/fibers" calls
	expect_equal "$(grep -cE '^TRUTH ([0-9]+) \1$' target)" 21
	expect_counts 'switch_stacks 56'
	expect_no_text err warning
}

@test "markers that overlap in fibers keep their own ends, in any order of the stacks" {
	echo 'provider fiber { probe job__start(long job); probe job__done(long zero, long result);
		probe apart__start(long job); probe apart__done(long zero, long result); };' >fiber.d
	for run in 'job markers 1' 'job markers 6' 'job markers 3' 'apart apart 3'; do
		read -r marker mode step <<<"$run"
		trace_command sdttrace "usdt:fiber:${marker}__start" --span --provider fiber.d --print job,result \
			-- "$RETURNS/fibers" "$mode" "$step"
		expect_jobs
	done
}

# bats test_tags=host
@test "ends with no start are counted, but not those whose start was behind a closed gate" {
	trace_command sdttrace uprobe:tail_near --end usdt:tails:step -c -- "$RETURNS/tails-plt"
	expect_records summary 'events unmatched' '3 1'
	expect_text err '1 unmatched'
	trace_command sdttrace uprobe:tail_ifunc --span -c --start uprobe:tail_hooked -- "$RETURNS/tails-plt"
	expect_records summary 'events unmatched' '1 0'
}

@test "a handler on a higher stack may call the function that it interrupts, even a leaf" {
	trace_command sdttrace uprobe:outer uprobe:leaf --latency -- "$RETURNS/handlers"
	expect_same_lines "$(records row probe count)" "$(sed -n 's/^TRUTH //p' target)"
	expect_records summary 'events unfinished unmatched' '80 0 0'
}

# bats test_tags=host,x86
@test "a leaf gets the kernel's cheaper probe where no handler can run" {
	exits 0 sdttrace -v --dry-run --span uprobe:first_leaf uprobe:first_push -- "$RETURNS/first_steps"
	expect_text err 'first_push: probing its 1 return'
	expect_no_text err 'first_leaf: probing'
}

# Only on x86 is a call followed through the GOT, or an IFUNC's resolver.
@test "tail calls are followed into a library, and its callees' other calls are not counted" {
	for program in tails-plt tails-got; do
		for options in '' --span; do
			trace_command sdttrace 'uretprobe:tail_*' ${options:+"$options"} --print retval -- "$RETURNS/$program"
			expect_truth 'probe values'
			expect_equal "$(grep -o "\w* $RISK" err | grep -Ev "${X86:+no }tail_(ifunc|imported)")" "tail_hooked $RISK"
			expect_text err 'is slowed too'
		done
	done
}

# bats test_tags=host
@test "returns are found in every part of a function, and in children that are new" {
	for program in parts-lld ${X86:+parts-sections}; do
		trace_command sdttrace -c uretprobe:part_{cold,switch,loop} uretprobe:in_child -- "$RETURNS/$program"
		expect_same_lines "$(records row probe count)" "$(sed -n 's/^TRUTH //p' target)"
		expect_equal "$(grep -o "\w* $RISK" err)" "in_child $RISK"
	done
}

# bats test_tags=host
@test "tail calls that a count of returns or a graph cannot show are warned of" {
	trace_command sdttrace -c uretprobe:is_even -- "$RETURNS/parts-lld"
	expect_text err 'is_even may be entered again by a tail call'
	trace_command sdttrace uprobe:tail_near uprobe:negated --graph -- "$RETURNS/tails-plt"
	expect_text err 'reached by a tail call may be misplaced'
}

@test "the stack at a return in a tail-called function starts at the traced one" {
	for unwind in fp dwarf; do
		exits 0 sdttrace uretprobe:tail_near -c -g --unwind "$unwind" --format folded -o folded -- "$RETURNS/tails-plt"
		expect_match folded '(^|;)main;tail_near 2$'
	done
}

@test "a return in a tail-called function can be a gate, a mark and an end" {
	trace_command sdttrace usdt:tails:step --print arg0 --start uretprobe:tail_near -- "$RETURNS/tails-plt"
	expect_records event values 20 99
	expect_no_text err warning
	trace_command sdttrace usdt:tails:step --print arg0,state --mark retval@uprobe:tail_near -- "$RETURNS/tails-plt"
	expect_records event values '1 none' '10 none' '20 -9' '99 -19'
	trace_command sdttrace usdt:tails:step --end uretprobe:tail_imported --print arg0,retval -- "$RETURNS/tails-plt"
	expect_records event values '10 22' '20 42'
}

# bats test_tags=host
@test "open calls that find no room are counted" {
	trace_command sdttrace uretprobe:tail_near uretprobe:tail_imported -c --max-spans 1 -- "$RETURNS/tails-plt"
	expect_records summary untracked 0
	trace_command sdttrace uretprobe:tail_near uretprobe:tail_imported -c --max-spans 1 -- "$RETURNS/tails-plt" leaves
	expect_text err untracked
}

# bats test_tags=host
@test "--returns overrules the choice, with no warning" {
	trace_command sdttrace 'uretprobe:tail_*' --returns kernel --print retval -- "$RETURNS/tails-plt"
	expect_truth 'probe values'
	expect_no_text err warning
	trace_command sdttrace 'uretprobe:tail_*' --returns instructions -c -- "$RETURNS/tails-plt"
	expect_counts 'tail_near 2' 'tail_imported 2' ${X86:+'tail_ifunc 2'}
	expect_text err 'cannot trace the return of tail_hooked'
}

# The shortest of 500 calls is the same however busy the machine is.
# bats test_tags=host,x86
@test "the kernel's single step is not part of a duration, or is warned of" {
	for option in --exact --at-entry; do
		trace_command sdttrace 'uprobe:first_*' --latency "$option" -- "$RETURNS/first_steps"
		expect_no_text err warning
		emulated=$(records row probe hist.min | sed -n 's/^first_push //p')
		while read -r name shortest; do
			((shortest > 0 && shortest < 4 * emulated)) || fail "$name took $shortest ns, and first_push $emulated"
		done < <(records row probe hist.min)
	done
	trace_command sdttrace uprobe:get_pid --latency -- "$RETURNS/first_steps"
	expect_text err "durations of get_pid include the kernel's single step"
}

@test "a mark keeps as much of its text as --strlen says" {
	for sizes in '200 256' '5000 8192'; do
		read -r length limit <<<"$sizes"
		trace_command sdttrace usdt:marks:hit --by state --mark 'str(arg0)@usdt:marks:statement' --strlen "$limit" \
			--max-keys 16 -- "$RETURNS/long_marks" "$length"
		expect_same_lines "$(records row key count)" "$(sed -n 's/^TRUTH //p' target)"
	done
	trace_command sdttrace usdt:marks:hit --by state --mark 'str(arg0)@usdt:marks:statement' --strlen 4 \
		--mark arg1@usdt:marks:statement -- "$RETURNS/long_marks"
	expect_records row 'key count' 'xxxx.../1 1' 'xxxx.../2 2'
}

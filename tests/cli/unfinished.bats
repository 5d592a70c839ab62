#!/usr/bin/env bats
# --unfinished: spans that were abandoned, and those that are still open.

load helpers
load pins

ABANDON=$BUILD/fixtures/spans/abandon
LEAK=$BUILD/fixtures/spans/leak-static
LEAKS=(uretprobe:malloc --end uprobe:free --end uprobe:realloc --match 'retval,arg0' --unfinished only)
JOBS=(usdt:work:job__start --by 'str(arg0)')
ABANDONED=('jumped 1' 'nested 1' 'thread 1' 'exited 1' 'replaced 1')

run_until_hung() {
	release_target
	wait_for_text target HANGING "$TARGET"
}

# trace_until_hung OPTION...
trace_until_hung() {
	start_target "$ABANDON"
	start_tracer sdttrace -p "$TARGET" --format json "$@"
	run_until_hung
	stop_tracer
}

# The events are the fixture's jobs, and none is longer than the fixture says that it can be.
expect_jobs() {
	local word name is_unfinished duration truth=()
	local -A longest
	while read -r word name is_unfinished duration; do
		[ "$word" != TRUTH ] || truth+=("$name $is_unfinished") longest[$name]=$duration
	done <target
	expect_records event 'values unfinished' "${truth[@]}"
	while read -r name duration; do
		((longest[$name] == 0 || duration <= longest[$name])) || fail "$name took $duration ns"
		[[ $name != @(jumped|nested|hung) ]] || ((duration >= 20000000)) || fail "$name took only $duration ns"
	done < <(records event values duration_ns)
	expect_records summary 'events lost unfinished unreported' '8 0 6 0'
}

# leaks_by_caller: "CALLER COUNT BYTES" for the fixture's own functions.
leaks_by_caller() {
	records row count sum key | sed -nE 's/^([0-9]+ [0-9]+) .*\b(leak_cache|keep_table|churn\w*)\b.*/\2 \1/p'
}

@test "markers that a longjmp, an exit, an exec or a hang leaves open are events" {
	trace_until_hung usdt:work:job__start --print 'str(arg0)' --unfinished include
	expect_jobs
	expect_no_text err warning
}

# bats test_tags=host
@test "so are calls" {
	trace_until_hung uprobe:job --print name --unfinished include
	expect_jobs
}

# bats test_tags=host
@test "so are spans with a key" {
	trace_until_hung usdt:work:job__start --match arg1 --print 'str(arg0)' --unfinished include
	expect_jobs
}

# bats test_tags=host
@test "only leaves out those that ended, the filter applies, and what an end would give is unreadable" {
	trace_until_hung uprobe:job --print name,retval --unfinished only -f 'name != "thread"'
	expect_records event 'values unfinished' {jumped,nested,exited,replaced,hung}' null true'
	expect_records summary 'events unfinished unreported' '5 6 0'
	exits 0 sdttrace uprobe:job --print name,retval --unfinished include -- "$ABANDON"
	expect_match out 'name="jumped" retval=\? \(unfinished\)'
	expect_match out $'name="plain" retval=7\n'
}

# bats test_tags=host
@test "--slowest has the one that hangs, and says when it leaves it out" {
	trace_until_hung usdt:work:job__start --print 'str(arg0)' --slowest 4 --unfinished include
	records event duration_ns | sort -crn
	expect_equal "$(records event values | wc -l)" 4
	expect_records summary events 8
	trace_until_hung usdt:work:job__start --print 'str(arg0)' --slowest 1 --unfinished only -f 'str(arg0) ~ "h*"'
	expect_records event 'values unfinished' 'hung true'
	trace_until_hung usdt:work:job__start --slowest 4
	expect_text err 'add --unfinished include'
}

# bats test_tags=host
@test "with -i, each is in one interval: an abandoned one when it is found out, and an open one in the last" {
	start_target "$ABANDON"
	start_tracer sdttrace -p "$TARGET" --format json "${JOBS[@]}" --unfinished only -i 50ms
	run_until_hung
	wait_for_text out replaced "$TRACER"
	expect_no_text out hung
	stop_tracer
	expect_records total 'key count' "${ABANDONED[@]}" 'hung 1'
	expect_same_lines "$(records row key count | grep -vx 0)" "$(records total key count)"
}

@test "a leak is shown by stack, though a child frees its own copy" {
	trace_command sdttrace "${LEAKS[@]}" --by stack --sum arg0:u64 -- "$LEAK" 20
	expect_same_lines "$(leaks_by_caller)" $'leak_cache 20 20000\nkeep_table 1 1048576'
	expect_records summary 'lost unreported stacks_lost' '0 0 0'
	expect_no_text err warning
}

# bats test_tags=host
@test "stacks that are unwound from a copy outlast the blocks that are freed meanwhile, which are not shown" {
	trace_command sdttrace "${LEAKS[@]}" --print arg0 -g -f 'arg0 >= 1000 && arg0 <= 5000' --unwind dwarf -- "$LEAK" 20
	expect_equal "$(records event values | grep -c '^1000 malloc leak_cache main ')" 20
	expect_no_text out churn
	expect_records summary 'lost stacks_lost' '0 0'
}

# bats test_tags=host
@test "open spans wait for room in a small ring, and those that found no room in the table are counted" {
	start_target "$LEAK" 3000
	trace_target_until_leaked --print arg0 -f 'arg0 == 1000' --buffer 16K
	expect_records summary 'events lost unreported' '3000 0 0'
	start_target "$LEAK" $((3000 + 512 * $(getconf _NPROCESSORS_CONF)))
	trace_target_until_leaked -c --max-spans 100
	read -r events unfinished unreported < <(records summary events unfinished unreported)
	((events >= 100 && unreported > 0))
	expect_equal $((events + unreported)) "$unfinished"
	expect_text err "unreported: $unreported" --max-spans
}

trace_target_until_leaked() {
	start_tracer sdttrace -p "$TARGET" --format json "${LEAKS[@]}" "$@"
	release_target
	wait_for_text target LEAKED "$TARGET"
	stop_tracer
}

@test "each reading of a detached pin has the open spans, and leaves them open" {
	start_target "$ABANDON"
	detach sdttrace "${JOBS[@]}" --unfinished only --hist duration
	run_until_hung
	show_json
	expect_records row 'key count' "${ABANDONED[@]}" 'hung 1'
	before=$(records row key hist.max | sed -n 's/^hung //p')
	show_json
	(($(records row key hist.max | sed -n 's/^hung //p') > before && before >= 20000000))
	expect_records summary 'events unreported' '6 0'
	inside 0 tracepin metrics "$DIR"
	expect_text out jumped
	expect_no_text out hung
	release_target
	wait_for_text target ENDED "$TARGET"
	show_json
	expect_records row 'key count' "${ABANDONED[@]}"
	inside 0 tracepin remove "$DIR"
	expect_no_pins
}

# bats test_tags=host
@test "a pin has them while its tracer runs, and after it has stopped or was killed" {
	for signal in INT KILL; do
		start_target "$ABANDON"
		start_tracer "${INSIDE[@]}" sdttrace -p "$TARGET" --pin "$DIR" "${JOBS[@]}" --unfinished only
		run_until_hung
		show_json
		expect_records row 'key count' "${ABANDONED[@]}" 'hung 1'
		kill -"$signal" "$TRACER"
		await "$TRACER" any
		show_json
		expect_records row 'key count' "${ABANDONED[@]}" 'hung 1'
		expect_records summary unreported 0
		[ "$signal" = KILL ] || expect_equal "$("${INSIDE[@]}" ls "$DIR")" $'meta\ntotals'
		inside 0 tracepin remove "$DIR"
		expect_no_pins
	done
}

# bats test_tags=host
@test "it is refused where there are no spans to report" {
	exits 2 sdttrace uprobe:job --unfinished all -- "$ABANDON"
	expect_refusal 'include|only'
	exits 2 sdttrace uprobe:job --unfinished only --graph -- "$ABANDON"
	expect_refusal --graph --span
	exits 2 sdttrace usdt:work:job__done --unfinished only -- "$ABANDON"
	expect_refusal --end
	exits 2 stateprof --unfinished only -- "$ABANDON"
	expect_refusal 'not for samples'
}

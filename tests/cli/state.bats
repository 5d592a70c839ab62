#!/usr/bin/env bats
# The sources of state. tests/fixtures/state/stages.c takes 100, 200 and 500 page faults in its three stages, so with
# --event page-faults the counts are the same on any machine.

load helpers

SX=$BUILD/fixtures/state
COUNT_FAULTS=(stateprof --event page-faults --start usdt:counted:begin --stop usdt:counted:end)

# expect_totals 'STATE COUNT'...: the kernel adds a fault when it moves a page, so hundreds may have a few more.
expect_totals() {
	local state count totals=() unit=1
	[[ $1 != *00 ]] || unit=10
	while read -r state count; do
		((count < unit)) || totals+=("$state $((count - count % unit))")
	done < <(records row key count)
	local IFS=$'\n'
	expect_same_lines "${totals[*]}" "$*"
}

# expect_stages ROUNDS PATTERN: in the pattern, @ stands for the stage, % for its lower case and + for its share.
expect_stages() {
	local stage name state expected=()
	for stage in PARSE=1 PLAN=2 EXECUTE=5; do
		name=${stage%=*}
		state=${2//@/$name}
		state=${state//%/${name,,}}
		expected+=("${state//+/${stage#*=}} $(($1 * ${stage#*=}))")
	done
	expect_totals "${expected[@]}"
}

@test "every kind of variable is right in threads, forked children and other load addresses" {
	watches=(global_stage static_stage thread_stage library_stage library_thread_stage '*stage_pointer' query.stage
		'session->query->stage' stage_name query.name declared '*null_pointer' query)
	start_target "$SX/stages" family
	trace_target "${COUNT_FAULTS[@]}" --exact "${watches[@]/#/--watch=}"
	expect_stages 400 '@/@/@/@/@/@/@/@/@/@/@/unknown/depth=-+,stage=@,name=@'
	expect_equal "$(records row estimate)" "$(records row count)"
	expect_records summary 'events lost' "$(($(records row count | paste -sd +))) 0"
}

@test "marks and phases are each thread's own, and the innermost phase wins" {
	trace_command "${COUNT_FAULTS[@]}" --mark 'str(arg1)@usdt:stages:enter' --mark retval@uretprobe:classify \
		--phases stages -- "$SX/stages" family
	expect_stages 400 @/@/%
}

@test "sdttrace and functrace have the state in --by, --print and -f" {
	trace_command functrace --ip sys_close --start usdt:counted:begin --stop usdt:counted:end --by state \
		--watch library_thread_stage --phases stages -- "$SX/stages" fault
	expect_stages 1 @/%
	trace_command sdttrace uprobe:fault --print state -f 'state ~ "P*"' -- "$SX/stages" fault
	expect_records event values PARSE PLAN PARSE PLAN
}

# bats test_tags=host
@test "variables are found without PIE, through a separate debug file, and in a library that is launched" {
	for variant in nopie split; do
		trace_command "${COUNT_FAULTS[@]}" --watch static_stage --watch thread_stage --watch library_stage \
			-- "$SX/stages-$variant" fault
		expect_stages 100 @/@/@
	done
	expect_no_text err warning
}

# bats test_tags=host
@test "a stripped program is profiled by its annotation with no flag, or by symbol or address with labels" {
	printf '\xef\xbb\xbfvalue;name\r\n# stages\r\n0x10;PARSE\r\n32;PLAN\r\n0x30;EXECUTE\r\n' >labels.csv
	start_target "$SX/stages-stripped" fault
	trace_target "${COUNT_FAULTS[@]}"
	expect_stages 100 @

	start_target "$SX/stages-stripped" fault
	read -r _ address <target
	trace_target "${COUNT_FAULTS[@]}" --watch stage_code --watch "$address:u32" --mark arg0:x8@usdt:stages:enter \
		--labels labels.csv
	expect_totals 'PARSE/PARSE/0x1 100' 'PLAN/PLAN/0x2 200' 'EXECUTE/EXECUTE/0x3 500'
}

# bats test_tags=host
@test "std::atomic is its value, and a class is its own fields" {
	trace_command sdttrace uprobe:run --by 'state,job->step' --watch step --watch job --watch lone -- "$SX/wrapped"
	expect_records row key 'Parse/step=Parse,is_urgent=1/step=Parse Parse'
}

# bats test_tags=host
@test "without debug information, a negative label names its bits" {
	printf '%s\n' '-3 FAILED' >labels
	trace_command sdttrace uprobe:run --by state --watch code --watch code:u8 --watch code:s16 \
		--mark arg1:u32@uprobe:run --labels labels -- "$SX/wrapped-untyped"
	expect_records row key FAILED/FAILED/FAILED/FAILED
}

# bats test_tags=host
@test "a return that cannot be traced safely is refused in every role" {
	unsafe=uretprobe:hand_over
	for role in "--phase=p=uprobe:run,$unsafe" "--phase=p=$unsafe,uprobe:run" "--mark=retval@$unsafe" \
		"--start=$unsafe" "--stop=$unsafe" --within=uprobe:hand_over; do
		exits 2 stateprof "$role" --watch step -- "$SX/wrapped"
		expect_refusal 'cannot trace the return of hand_over safely'
	done
}

@test "a suffix says how a number is read and written" {
	trace_command sdttrace uprobe:fault --by state --watch query.depth:x16 --watch query.depth:u8 \
		--watch query.depth:s8 -- "$SX/stages" fault
	expect_records row 'key count' '0xffff/255/-1 2' '0xfffe/254/-2 2' '0xfffb/251/-5 2'
}

# bats test_tags=host
@test "the state is none outside a named phase, and unknown in a program without the variable" {
	trace_command "${COUNT_FAULTS[@]}" --phase thinking=usdt:stages:parse__start,usdt:stages:parse__done \
		-- "$SX/stages" fault
	expect_totals 'thinking 300' 'none 500'
	trace_command stateprof --event page-faults -x "$SX/stages" --watch global_stage -- true
	expect_records row key unknown
}

# bats test_tags=host
@test "a state on pages that the program never touches is read, from the first few samples on" {
	start_target "$SX/stages" cold
	trace_target stateprof --watch cold_name --watch never_set.stage --top 1
	expect_records row key COLD/IDLE
}

# bats test_tags=host
@test "a source that cannot be used is refused, with the cause" {
	refused() {
		exits 2 stateprof "${@:2}" -- "$SX/stages" fault
		expect_refusal "$1"
	}
	printf '1 ONE\n2 3\n' >labels
	refused 'did you mean global_stage' --watch global_stag
	refused 'did you mean stage' --watch query.stag
	refused 'labels:2' --watch stage_code --labels labels
	refused 'has no pair of markers' --phases counted
	refused 'did you mean page-faults' --event page-fault
}

#!/usr/bin/env bats
# A frame is named by the code that was at its address at the time: after dlclose and dlopen, an exec, or a reused pid.

load helpers
load pins

RX=$BUILD/fixtures/remapping
BOTH=("$RX/liba.so" 3 "$RX/libb.so" 9)

# Without this, a test could pass because the second library went elsewhere.
expect_one_address() {
	expect_equal "$(awk '$1 == "TRUTH" { print $5 }' target | sort -u | wc -l)" 1
}

# calls_by_function: adds up the rows by the frame that starts with hot_, and gives "? COUNT" for those with none.
calls_by_function() {
	records row count key | awk '{ name = "?"; for (i = 2; i <= NF; i++) if ($i ~ /^hot_/) name = $i; calls[name] += $1 }
		END { for (name in calls) print name, calls[name] }'
}

expect_true_calls() {
	expect_same_lines "$(calls_by_function)" \
		"$(awk '$1 == "TRUTH" { calls[$2] += $3 } END { for (name in calls) print name, calls[name] }' target)"
}

# The marker's argument is the last letter of the function that it was called from. The rows are by both.
expect_no_wrong_name() {
	records row key >rows
	expect_text rows '97 tick ' '98 tick '
	! grep -E '^97 .*hot_b|^98 .*hot_a' rows || fail 'those frames have the name of the other library'
}

@test "totals tell apart two libraries that were loaded at one address" {
	local unwind
	for unwind in fp dwarf table; do
		trace_command sdttrace usdt:host:tick --by stack --unwind "$unwind" -- "$RX/host" -r 2 "${BOTH[@]}"
		expect_one_address
		expect_true_calls
		expect_equal "$(records row count | wc -l)" 2
	done
}

# bats test_tags=host
@test "so do events and spans, even if the tracer reads nothing until the end" {
	local unwind
	for unwind in fp dwarf table; do
		start_target "$RX/host" -p "${BOTH[@]}"
		start_tracer sdttrace -p "$TARGET" --format json usdt:host:tick -g --unwind "$unwind"
		finish_unread
		expect_one_address
		expect_equal "$(records event values | cut -d ' ' -f 1,3 | uniq -c | xargs)" '3 97 hot_a 9 98 hot_b'
		trace_command sdttrace uprobe:tick --latency --by stack --unwind "$unwind" -- "$RX/host" "${BOTH[@]}"
		expect_true_calls
	done
}

# bats test_tags=host
@test "so does a profile, within 10 points of the program's own clock" {
	local unwind name share true_share
	for unwind in fp dwarf table; do
		exits 0 stateprof -F 1999 --unwind "$unwind" -o profile --format folded -- "$RX/host" -s 20000000 "${BOTH[@]}"
		share=$(awk '{ all += $NF } /hot_b [0-9]+$/ { b += $NF } END { print int(100 * b / all) }' profile)
		true_share=$(awk '$1 == "TRUTH" { all += $4; us[$2] = $4 } END { print int(100 * us["hot_b"] / all) }' out)
		((share - true_share < 10 && true_share - share < 10)) || fail "hot_b has $share%, not $true_share%"
	done
	exits 0 stateprof -F 1999 -o profile -- "$RX/host" -s 20000000 "${BOTH[@]}"
	for name in hot_a hot_b; do
		expect_text profile "$name"
	done
}

# Linux 6.1 and 6.12 give no build IDs while another thread maps or unmaps.
@test "so does a pin, which keeps one row for each while another thread maps and unmaps" {
	local name count
	local -A calls
	start_target "$RX/host" -c -r 5 "$RX/liba.so" 300 "$RX/libb.so" 900
	detach sdttrace usdt:host:tick --by stack
	release_target
	await "$TARGET"
	# A pin finds files by their build IDs, in the processes that have them mapped.
	TARGET_OUTPUT=a start_target "$RX/host" -p "$RX/liba.so" 0
	TARGET_OUTPUT=b start_target "$RX/host" -p "$RX/libb.so" 0
	show_json
	while read -r name count; do
		calls[$name]=$count
	done < <(calls_by_function)
	# Linux 6.1 changes its tree of mappings in place, and a hit that meets that stays unknown, or is marked as cut there.
	((calls[hot_a] <= 1500 && calls[hot_b] <= 4500 && calls[hot_a] + calls[hot_b] > 5700)) || fail "${calls[*]@K}"
	# On arm64 a step through a file that has no table loses the stack pointer, so the stack is cut further on.
	[ -z "$X86" ] || expect_equal "$(grep -v '"truncated":' out | grep -c hot_)" 2
}

@test "a file that is rewritten between two loads never lends its new names to the old code" {
	local unwind
	for unwind in fp dwarf table; do
		start_target "$RX/host" -o "$T/plugin.so" "${BOTH[@]}"
		start_tracer sdttrace -p "$TARGET" --format json usdt:host:tick --by arg0,stack --unwind "$unwind"
		finish_unread
		expect_one_address
		expect_no_wrong_name
		expect_same_lines "$(calls_by_function)" $'? 3\nhot_b 9'
	done
}

@test "a process that maps and unmaps all the time has one row for each library, in a small table of stacks" {
	local hits=3000
	! in_guest || hits=100
	trace_command sdttrace usdt:host:tick --by stack --unwind fp --max-keys 256 \
		-- "$RX/host" -c -r 10 "$RX/liba.so" "$hits" "$RX/libb.so" "$hits"
	expect_true_calls
	expect_equal "$(records row count | wc -l)" 2
	expect_records summary stacks_lost 0
}

# bats test_tags=host
@test "where the kernel's reports of mappings overflow, a frame is unknown and not misnamed" {
	start_target "$RX/host" -r 3000 "$RX/liba.so" 1 "$RX/libb.so" 1
	start_tracer sdttrace -p "$TARGET" --format json usdt:host:tick --by arg0,stack --unwind dwarf --buffer 256M
	finish_unread
	expect_text err 'faster than they could be followed'
	expect_no_wrong_name
}

# bats test_tags=guest
@test "on the whole machine, a library that was there before the trace does not get its successor's names" {
	start_target "$RX/host" -p -w "${BOTH[@]}"
	start_tracer sdttrace -a --format json "usdt:$RX/host:host:tick" --by arg0,stack --unwind fp
	kill -STOP "$TRACER"
	release_target
	wait_for_text target $'\nWAITING' "$TARGET"
	kill -CONT "$TRACER"
	stop_tracer
	records row key >rows
	expect_text rows '98 tick hot_b '
	! grep '^97 .*hot_b' rows || fail 'that frame has the name of the later library'
}

# An mm's address is what the next exec but one is likely to get.
@test "a program does not get the names of one that ran before an exec" {
	local unwind
	for unwind in fp dwarf table; do
		trace_command functrace --ip sys_getppid --by stack --unwind "$unwind" -- \
			"$RX/program-a" 1 "$RX/program-a" 2 "$RX/program-b" 4 "$RX/program-b" 8 "$RX/program-a" 16 "$RX/program-b" 32
		expect_true_calls
	done
}

# The kernel calls this function when it has mapped the new program.
# bats test_tags=guest
@test "in the middle of an exec, the old program's registers are not named by the new one" {
	trace_command functrace --ip arch_setup_additional_pages -g -- "$RX/program-a" 0 "$RX/program-b" 0
	records event values.stack >stack
	expect_match stack "^arch_setup_additional_pages .* ${KERNEL_ENTRY}[a-z_]*\$"
}

# bats test_tags=host
@test "a process does not get the names of an earlier one with its pid" {
	# shellcheck disable=SC2016
	unshare --pid --fork --mount-proc --kill-child functrace --format json -o out --ip sys_getppid -f 'comm != "sh"' \
		--by stack --unwind fp -- sh -c 'for name in a b a b b a; do
			echo 99 >/proc/sys/kernel/ns_last_pid && "$0/program-$name" 5
		done' "$RX" >target 2>err
	expect_equal "$(grep PID target | uniq -c | xargs)" '6 PID 100'
	expect_true_calls
}

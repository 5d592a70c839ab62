#!/usr/bin/env bats
# A row that lacks some of its function's calls says so, in every format.
# bats file_tags=host

load helpers
# shellcheck source=pins.bash
source "$BATS_TEST_DIRNAME/pins.bash"

CALLS=$BUILD/fixtures/partial/calls

seen() {
	sed -n 's/^SEEN //p' target
}

@test "a function with inlined copies is warned of, and only its rows are marked" {
	trace_command sdttrace uprobe:part_a uprobe:whole -c -- "$CALLS"
	expect_records row 'probe count partial' "part_a $(seen) inlined" "whole $(seen) absent"
	expect_records summary 'partial.part_a partial.whole' 'inlined absent'
	expect_match err 'warning: part_a [^'$'\n'']*inlined'
	expect_no_text err 'warning: whole'
	exits 0 sdttrace uprobe:part_a uprobe:whole -c -- "$CALLS"
	expect_match out "part_a +$(seen)  \(partial: inlined\)"$'\n'"whole +$(seen)$"
	exits 0 sdttrace uprobe:part_a uprobe:whole -c --format prometheus -o trace.prom -- "$CALLS"
	expect_match trace.prom 'probekit_partial\{[^}]*probe="part_a",reason="inlined"\} 1'
	expect_no_text trace.prom 'probe="whole",reason'
	promtool check metrics <trace.prom
}

@test "the mark is on each key, in each interval, under another name, and in the summary of events" {
	trace_command sdttrace uprobe:part_a --by arg0 -i 1h -- "$CALLS"
	expect_records row 'key partial' '0 inlined' '1 inlined' '2 inlined'
	expect_records total 'key partial' '0 inlined' '1 inlined' '2 inlined'
	trace_command sdttrace uprobe:part_a --by stack --unwind dwarf -- "$CALLS"
	expect_equal "$(records row partial | sort -u)" inlined
	trace_command sdttrace both=uprobe:whole both=uprobe:part_a -c -- "$CALLS"
	expect_records row 'probe count partial' "both $((2 * $(seen))) inlined"
	trace_command sdttrace uprobe:part_a -- "$CALLS"
	expect_records summary 'events partial.part_a' "$(seen) inlined"
}

@test "under a glob one line stands for all, and -v lists them" {
	trace_command sdttrace 'uprobe:part_*' -c -- "$CALLS"
	expect_records row 'probe partial' part_{a,b,c,d,e}' inlined'
	expect_equal "$(grep -c warning err)" 1
	expect_text err '5 functions of uprobe:part_*'
	trace_command sdttrace 'uprobe:part_*' -c -v -- "$CALLS"
	expect_equal "$(grep -c '^sdttrace: part_. .*inlined' err)" 5
}

@test "a gate or an end with inlined copies makes every row partial" {
	trace_command sdttrace uprobe:whole -c --start uprobe:part_a -- "$CALLS"
	expect_records row 'probe partial' 'whole inlined'
	expect_match err 'part_a .*as a gate'
	trace_command sdttrace uprobe:whole -c --end uprobe:part_a -- "$CALLS"
	expect_records row 'probe partial' 'whole inlined'
	expect_match err 'part_a .*as an end'
}

@test "a row whose namesake a glob skipped is marked" {
	trace_command sdttrace 'uprobe:rela?' uprobe:whole --latency --returns instructions -- "$CALLS"
	expect_records row 'probe count partial' "relay $(seen) skipped" "whole $(seen) absent"
	expect_text err 'the row relay is partial'
}

@test "a row whose namesake the kernel refused is marked" {
	trace_command sdttrace uprobe:refused uprobe:whole -c -- "$CALLS"
	expect_records row 'probe count partial' "refused $(seen) skipped" "whole $(seen) absent"
	expect_text err 'skipped: '
}

@test "a pin keeps the marks for every reader" {
	start_target "$CALLS"
	detach sdttrace uprobe:part_a uprobe:refused uprobe:whole -c
	release_target
	await "$TARGET"
	show_json
	expect_records row 'probe count partial' "part_a $(seen) inlined" "refused $(seen) skipped" "whole $(seen) absent"
	expect_text err 'part_a is partial' 'refused is partial'
	inside 0 tracepin metrics "$DIR"
	expect_text out 'probe="part_a",reason="inlined"} 1' 'probe="refused",reason="skipped"} 1'
	inside 0 bpftool --json map dump pinned "$DIR/meta"
	expect_equal "$(jq -c '[.[0].formatted.value.coverage[].partial]' out)" '[1,2,0]'
	inside 0 "$BUILD/examples/read_pinned" "$DIR"
	expect_text err 'part_a lacks' 'refused lacks'
	expect_no_text err whole
}

@test "a row with too many calls has a reason of its own" {
	trace_command sdttrace uprobe:deposit --by arg0 -- "$BUILD/fixtures/partial/folded"
	expect_records row 'key partial' '1 shared' '2 shared'
	expect_text err 'shares its code with refund'
}

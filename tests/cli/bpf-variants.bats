#!/usr/bin/env bats
# A uprobe runs the smallest variant of the BPF driver that has all that the trace needs (include/variants.h).
# bats file_tags=x86

load helpers

# expect_variant PROGRAM EVENTS OPTION...: leaf() is called five times, three of them with 10 and under left().
expect_variant() {
	local file info names=
	start_target "$BUILD/fixtures/queries/callers"
	start_tracer sdttrace -p "$TARGET" --format json "${@:3}"
	for file in /proc/"$TRACER"/fdinfo/*; do
		read -r -d '' info <"$file" || true
		[[ $info =~ ^.*prog_type:.2$'\n'.*prog_id:.([0-9]+) ]] || continue
		names+=$(bpftool prog show id "${BASH_REMATCH[1]}")
	done
	finish
	[[ $names == *" name $1 "* ]] || fail "${*:3} runs: $names"
	expect_records summary 'events lost' "$2 0"
}

@test "each feature that a small variant lacks selects one that has it" {
	expect_variant pk_uprobe_event 3 usdt:stack:hit -f 'arg0 == 10'
	expect_variant pk_uprobe_span 3 uprobe:leaf --span -f 'arg0 == 10'
	expect_variant pk_uprobe 3 usdt:stack:hit --within uprobe:left
	expect_variant pk_uprobe 2 usdt:stack:hit --mark arg0@uprobe:middle -f "state == '7'"
	expect_variant pk_uprobe 5 usdt:stack:hit -g
}

@test "the longest filter that is inlined passes the same spans as one that is called" {
	local eight='arg0 > 7 && arg0 != 1 && arg0 != 2 && arg0 != 3 && pid > 1 && tid > 1 && duration > 0 && comm ~ "call*"'
	expect_variant pk_uprobe_span 3 uprobe:leaf --span -f "$eight"
	expect_variant pk_uprobe 3 uprobe:leaf --span -f "$eight && arg0 != 4"
}

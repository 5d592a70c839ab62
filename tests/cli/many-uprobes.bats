#!/usr/bin/env bats
# Kernels without uprobe_multi are slow to remove uprobes, so there is a limit, and a word on the wait.

load helpers

@test "more uprobes than the limit are refused at once, unless the kernel removes them together" {
	if has uprobe_multi; then
		trace_command sdttrace -c --max-uprobes 10 usdt:many:sites -- "$FAULTS/storm" once
		expect_counts 'many:sites 0'
		expect_no_text err Detaching
		return
	fi
	exits 2 sdttrace -c --max-uprobes 10 usdt:many:sites -- "$FAULTS/storm" once
	expect_refusal '64 uprobes are too many' '--max-uprobes 64'
	exits 2 sdttrace -c usdt:many:site -- "$FX/sites-3000"
	expect_refusal 'the limit is 1000'
}

@test "with the limit raised, the results come first, and then a word on the wait" {
	! has uprobe_multi || skip "removing is fast here"
	exits 0 sh -c "exec sdttrace -c --max-uprobes 64 usdt:many:sites -- $FAULTS/storm once 2>&1"
	expect_match out 'many:sites.*Detaching 64 probes'
}

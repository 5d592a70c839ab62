#!/usr/bin/env bats
# What only arm64 needs, or lacks.
# bats file_tags=arm64

load helpers

@test "a main thread's thread-locals are read from its first hit, though it never sleeps" {
	for _ in 1 2 3 4 5; do
		trace_command sdttrace usdt:tagged:hit --by stage -- "$BUILD/fixtures/labels/tagged" hits
		expect_records row 'key count' '0 1' '1 1' '2 2' '3 5'
	done
}

@test "an instruction that the kernel cannot step is named as the cause" {
	exits 1 sdttrace -c uprobe:starts_locked -- "$FAULTS/awkward"
	expect_refusal starts_locked 'does not support that instruction' FUNC+OFFSET
}

@test "more semaphores than an lld file has places for are refused" {
	exits 1 sdttrace -c 'usdt:app:*' -- "$FX/app-lld"
	expect_refusal 'only 2 of the semaphores' separate-loadable-segments
}

@test "a watchpoint is refused" {
	exits 1 sdttrace watchpoint:state -- "$BUILD/fixtures/watchpoints/machine"
	expect_refusal 'watchpoints need x86' 'stateprof --watch'
}

@test "--check words each cause" {
	exits any sdttrace --check
	expect_match out 'uprobes +yes'
	expect_no_text out 'Unknown error'
}

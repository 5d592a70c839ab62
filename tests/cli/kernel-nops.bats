#!/usr/bin/env bats
# The wide nops that Linux 6.18 and later patch into calls.
# bats file_tags=x86

load helpers

@test "a probe on a five-byte nop never changes the variables of its function" {
	exits any sdttrace -c uprobe:sum_below_stack+6 --format json -o rows -- "$FAULTS/red_zone"
	if ((status)); then
		kernel_at_least 6 18
		expect_refusal 'five-byte nop'
	else
		expect_text out 'SUM 700'
		expect_text rows '"count":100'
	fi
}

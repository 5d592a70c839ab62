#!/usr/bin/env bats
# Functions in C++, Rust and Go.

load helpers

@test "a C++ name covers all its overloads" {
	trace_command sdttrace price=uprobe:shop::price --print item -- "$FX/classes"
	expect_truth 'probe values' price
}

# bats test_tags=host
@test "a name that no function has alone is sought in namespaces" {
	trace_command sdttrace -c uprobe:price -- "$FX/classes"
	expect_counts 'shop::price 2'
}

@test "a Rust function, by its path without the hash" {
	trace_command sdttrace post=uprobe:books::ledger::post --print arg0 -- "$FX/crate"
	expect_truth 'probe values'
}

@test "a C++ program survives throwing through a function with a return probe" {
	start_target "$FX/classes"
	trace_target sdttrace check=uretprobe:shop::check --print retval
	expect_text target 'SURVIVED 2'
	expect_truth 'probe values' check
}

@test "a Go program survives growing its stack under a return probe" {
	start_target "$FX/growth"
	trace_target sdttrace uretprobe:main.descend --print retval
	expect_text target 'SURVIVED 39'
	expect_records event values {0..39}
}

@test "a Go function that grows its stack is counted once a call" {
	trace_command sdttrace -c uprobe:main.descend -- "$FX/growth"
	expect_counts 'main.descend 40'
}

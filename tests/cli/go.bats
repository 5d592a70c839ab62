#!/usr/bin/env bats
# Go programs without DWARF or symbols. tests/extra/go-versions.bats does the same for newer compilers.
# bats file_tags=host

load helpers
load go

# shellcheck disable=SC2034 # go.bash reads it
LEDGER=$BUILD/fixtures/go

@test "arguments and results are in Go's registers, and then on the stack" {
	expect_go_arguments
}

@test "an assembly function's arguments are on the stack, and a call through its wrapper counts once" {
	expect_go_assembly
}

@test "a value whose place is not known is shown as unreadable" {
	expect_go_unreadable
}

@test "cgo's C functions follow C's convention, and its stubs use the stack" {
	expect_cgo_arguments
}

@test "stacks have names" {
	expect_go_stacks
}

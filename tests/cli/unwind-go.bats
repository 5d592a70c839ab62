#!/usr/bin/env bats
# Go's stacks, from its own tables.
# bats file_tags=x86

load helpers
load stacks
load go-stacks

# shellcheck disable=SC2034 # for go-stacks.bash
GOSTACKS=$BUILD/fixtures/stacks/gostacks

@test "stacks lead through Go's system stack, and through C and back, when stripped too" {
	expect_go_switches
}

# bats test_tags=host
@test "a stripped program's samples have the stacks that go tool pprof gives" {
	expect_agreement_with_pprof
}

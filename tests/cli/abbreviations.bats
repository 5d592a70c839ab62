#!/usr/bin/env bats
# getopt takes any unique prefix of a long option, so a new option can break a script that used one.
# bats file_tags=host

load helpers

@test "--wai still means --wait, though --wait-children starts with it too" {
	exits 2 sdttrace app:plain -a --wai
	expect_refusal "--wait needs a process to watch"
	exits 0 sdttrace app:plain --wai --dry-run -- "$FX/app"
	expect_text err "watch for markers in files that are loaded later"
}

@test "a misspelt --wait is corrected to its whole name" {
	exits 2 sdttrace app:plain --wae
	expect_refusal "unknown option --wae" "--wait"
	[[ ! $(<err) =~ --wai[^t] ]] || fail "it suggests --wai"
}

@test "every released prefix that a later option shares keeps its meaning" {
	exits 2 sdttrace app:plain --ti nonsense
	expect_refusal "-t takes a whole number"
	exits 2 sdttrace app:plain --un nonsense
	expect_refusal "--unwind"
	exits 2 tracepin show "$T" --t nonsense
	expect_refusal "--top"
}

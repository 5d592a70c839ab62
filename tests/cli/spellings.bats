#!/usr/bin/env bats
# The ways to name a marker.
# bats file_tags=host

load helpers

@test "perf's and bpftrace's spellings, globs, and - for __" {
	for probe in usdt:app:when__enabled usdt:app:when-enabled {,%}sdt_app:when__enabled %app:when__enabled \
		"usdt:$FX/app:app:when__enabled" "usdt:$FX/app:when__enabled" 'usdt:a?p:wh*'; do
		echo "with $probe"
		trace_command sdttrace -c "$probe" -- "$FX/app"
		expect_counts 'app:when__enabled 1'
	done
}

@test "-e, -x and NAME=PROBE" {
	trace_command sdttrace -c -x "$FX/app" -e renamed=usdt:app:plain usdt:app:never -- "$FX/app"
	expect_counts 'renamed 3' 'app:never 0'
}

@test "the spelling that -l prints is one that traces" {
	exits 0 sdttrace -l -x "$FX/app"
	probe=$(grep -o '[^ ]*app:plain' out)
	trace_command sdttrace -c "$probe" -- "$FX/app"
	expect_counts 'app:plain 3'
}

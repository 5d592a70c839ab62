#!/usr/bin/env bats
# With --wall, rows are ranked by all of their time, on the CPU and off it.
# bats file_tags=host

load helpers
load pins

WAITER=$BUILD/fixtures/ranking/waiter
WALL=(stateprof --wall -F 999 --watch stage)

@test "--wall --top keeps the state that waited longest, in JSON, text and metrics" {
	trace_command "${WALL[@]}" --top 1 -- "$WAITER"
	expect_records row key LOCK_WAIT
	exits 0 "${WALL[@]}" --top 1 -- "$WAITER"
	expect_match out $'waits\nLOCK_WAIT [^\n]*\n\\(--top left out'
	exits 0 "${WALL[@]}" --top 1 --format prometheus -- "$WAITER"
	expect_text out 'state="LOCK_WAIT"'
	expect_no_text out 'state="PARSE"'
}

@test "the total of a run with intervals is ranked likewise" {
	trace_command "${WALL[@]}" --top 1 -i 1m -- "$WAITER"
	expect_records row key LOCK_WAIT
	expect_records total key LOCK_WAIT
}

@test "a pinned profile is ranked likewise" {
	inside 0 "${WALL[@]}" --pin "$DIR" -- "$WAITER"
	inside 0 tracepin show "$DIR" --top 1 --format json
	expect_records row key LOCK_WAIT
}

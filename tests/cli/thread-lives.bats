#!/usr/bin/env bats
# The probes in a process's libraries go on working, whichever of its threads exits, execs or forks.

load helpers

LIFECYCLE=$BUILD/fixtures/lifecycle
LIVES=$LIFECYCLE/thread_lives

# For a target that waits again after an exec from a second thread. The warning comes once it has been probed again.
trace_through_exec() {
	start_tracer sdttrace -p "$TARGET" --format json -c usdt:steps:step
	release_target
	wait_for_text err 'called exec from a second thread' "$TRACER"
	finish
}

@test "a launched command that execs from a second thread loses no hit, and counts none twice" {
	trace_command sdttrace -c usdt:steps:step -- "$LIVES" steps thread exec steps thread exec steps exec steps
	expect_counts 'steps:step 400'
	expect_no_text err 'second thread'
}

@test "its calls are timed too" {
	trace_command functrace --latency -c "uprobe:$LIFECYCLE/libsteps.so:step" -- "$LIVES" steps thread exec steps
	expect_records row count 200
	expect_records summary unfinished 0
}

@test "a running process that does so is probed again, with a warning" {
	start_target "$LIVES" wait steps thread exec wait steps
	trace_through_exec
	expect_counts 'steps:step 200'
}

@test "threads that exit one after another, and then an exec from the last, or from one beside it" {
	for last in exec 'thread exec'; do
		# shellcheck disable=SC2086 # a list of acts
		trace_command sdttrace -c usdt:steps:step -- "$LIVES" steps leave leave leave $last steps
		expect_counts 'steps:step 200'
	done
}

@test "the main thread exits, and the others are still counted" {
	start_target "$LIVES" wait steps leave wait steps
	start_tracer sdttrace -p "$TARGET" --format json -c usdt:steps:step
	release_target
	wait_for_text err 'outlived its main thread' "$TRACER"
	finish
	expect_counts 'steps:step 200'
}

@test "a process whose main thread had exited before the trace" {
	start_target "$LIVES" leave wait steps exec steps thread exec wait steps
	trace_through_exec
	expect_counts 'steps:step 300'
}

@test "a child of a second thread, which execs from a second thread of its own" {
	trace_command sdttrace -c usdt:steps:step -- "$LIVES" steps thread fork exec steps thread exec steps
	expect_counts 'steps:step 300'
}

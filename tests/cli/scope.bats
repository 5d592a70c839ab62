#!/usr/bin/env bats
# Which threads and processes are traced.

load helpers

FAMILY=(usdt:family:hit --print 'str(arg0)')

@test "-p covers old and new threads and descendants, and no other process" {
	TARGET_OUTPUT=stranger start_target "$FX/family"
	local stranger=$TARGET stranger_input=$TARGET_INPUT
	start_target "$FX/family"
	start_tracer sdttrace -p "$TARGET" --format json "${FAMILY[@]}"
	release_target "$stranger_input"
	await "$stranger"
	finish
	expect_truth 'values pid tid'
}

@test "a launched command is followed through fork and exec" {
	trace_command sdttrace "${FAMILY[@]}" -- "$FX/family"
	expect_truth 'values pid tid'
}

@test "threads are still traced after the main thread has exited" {
	start_target "$FX/family" main-exits
	trace_target sdttrace "${FAMILY[@]}"
	expect_truth 'values pid tid'
}

@test "--no-follow keeps the threads and drops the descendants" {
	start_target "$FX/family"
	trace_target sdttrace --no-follow "${FAMILY[@]}"
	expect_truth 'values pid tid' thread-
}

@test "-t is one thread" {
	start_target "$FX/family"
	read -r _ thread <target
	start_tracer sdttrace -t "$thread" --format json "${FAMILY[@]}"
	finish
	expect_truth 'values pid tid' thread-old
}

# bats test_tags=guest
@test "--cgroup covers a cgroup and those below it, and nothing else" {
	local group=/sys/fs/cgroup/scope-test
	mkdir -p "$group/below"
	defer rmdir "$group/below" "$group"
	start_target "$FX/family"
	for pid in "$TARGET" $(pgrep -P "$TARGET"); do
		echo "$pid" >"$group/below/cgroup.procs"
	done
	start_tracer sdttrace --cgroup "$group" -x "$FX/family" --format json "${FAMILY[@]}"
	"$FX/family" </dev/null >stranger
	release_target
	await "$TARGET"
	stop_tracer
	expect_truth 'values pid tid'
}

# bats test_tags=guest
@test "-a covers processes that run now and later" {
	start_target "$FX/app"
	start_tracer sdttrace -a -x "$FX/app" --format json -c usdt:app:when__enabled
	release_target
	await "$TARGET"
	"$FX/app" </dev/null >later
	stop_tracer
	expect_counts 'app:when__enabled 2'
}

# bats test_tags=guest
@test "-a raises lld's semaphores in processes that run now and later, and in their children" {
	start_target "$FAULTS/storm-lld" children 4
	start_tracer sdttrace -a -x "$FAULTS/storm-lld" --format json -c usdt:storm:program
	"$FAULTS/storm-lld" once
	release_target
	wait_for_text target DONE "$TARGET"
	stop_tracer
	expect_counts 'storm:program 5'
	release_target
	await "$TARGET"
}

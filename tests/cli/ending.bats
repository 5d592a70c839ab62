#!/usr/bin/env bats
# How a trace ends, its exit status, and its account of lost events.

load helpers

# Leaves the target waiting, after 50 hits.
count_a_burst() {
	start_target "$FX/flood" 50
	start_tracer sdttrace -p "$TARGET" --format json -c usdt:flood:hit
	release_target
	wait_for_text target DONE "$TARGET"
}

@test "Ctrl-C prints the report, and the target runs on" {
	count_a_burst
	stop_tracer INT
	expect_counts 'flood:hit 50'
	release_target
	await "$TARGET"
}

# bats test_tags=host
@test "SIGTERM prints the report" {
	count_a_burst
	stop_tracer TERM
	expect_counts 'flood:hit 50'
}

# bats test_tags=host
@test "-d ends the trace while the target still runs" {
	start_target "$FX/flood"
	exits 0 sdttrace -p "$TARGET" --format json -c -d 100ms usdt:flood:hit
	expect_counts 'flood:hit 0'
	kill -0 "$TARGET"
}

@test "-n ends the trace after that many events" {
	start_target "$FX/flood" 50
	start_tracer sdttrace -p "$TARGET" --format json -n 3 usdt:flood:hit
	release_target
	await "$TRACER"
	expect_records event values 0 1 2
	expect_records summary events 3
}

# bats test_tags=host
@test "a launched command's exit status is passed on, after the report" {
	STATUS=42 trace_command sdttrace -c usdt:app:plain -- "$FX/app" 42
	expect_counts 'app:plain 3'
	STATUS=143 trace_command functrace -c --ip sys_close --backend syscall -- sh -c 'kill -TERM $$'
	expect_records summary lost 0
}

# bats test_tags=host
@test "the start line comes once, and before a launched command runs" {
	sdttrace -c usdt:app:plain -- "$FX/app" </dev/null >out 2>&1
	expect_equal "$(grep -oE '^(Tracing |READY)' out)" $'Tracing \nREADY'
}

@test "when the ring overflows, printed plus lost is exact" {
	start_target "$FX/flood" 10000
	start_tracer sdttrace -p "$TARGET" --format json --buffer 16K usdt:flood:hit
	kill -STOP "$TRACER"
	release_target
	wait_for_text target DONE "$TARGET"
	kill -CONT "$TRACER"
	finish
	read -r events lost <<<"$(records summary events lost)"
	((events > 0 && lost > 0))
	expect_equal $((events + lost)) 10000
	expect_equal "$(records event probe | wc -l)" "$events"
	expect_text err lost "$lost"
}

# bats test_tags=host
@test "a burst of 200000 hits is all accounted for" {
	trace_command sdttrace usdt:flood:hit -- "$FX/flood" 200000
	read -r events lost <<<"$(records summary events lost)"
	expect_equal $((events + lost)) 200000
	expect_equal "$(records event values | sort -u | wc -l)" "$events"
}

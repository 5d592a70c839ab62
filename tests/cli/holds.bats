#!/usr/bin/env bats
# A thread that loads a library waits for the tracer, but never for long, and never unnoticed if it stops waiting.

load helpers

LIFECYCLE=$BUILD/fixtures/lifecycle
CUT_SHORT='went on before its new code was probed'

# start_loader LOADS [TIMER_US]
start_loader() {
	start_target "$LIFECYCLE/held_loader" "$LIFECYCLE/libsteps.so" "$@"
	LOADER_INPUT=$TARGET_INPUT LOADER=$TARGET
	start_tracer sdttrace -p "$TARGET" --format json -c --wait usdt:steps:step
}

# BPF can tell that a tracer is stopped, but not that it is stuck.
freeze_tracer() {
	TARGET_OUTPUT=freezer start_target "$LIFECYCLE/freeze" "$TRACER"
}

run_loader() {
	release_target "$LOADER_INPUT"
	await "$LOADER"
}

# The fifteenth field is its time in the kernel, in hundredths of a second.
has_spun_for() {
	local fields
	read -ra fields <"/proc/$LOADER/stat"
	((fields[14] > $1))
}

@test "a stopped tracer holds no load for long, and says that hits may be missing" {
	start_loader 20
	kill -STOP "$TRACER"
	run_loader
	expect_text target 'LONG HOLDS 0'
	kill -CONT "$TRACER"
	await "$TRACER" any
	expect_text err "$CUT_SHORT"
	(($(records summary unheld) >= 20))
}

# bats test_tags=host
@test "a stuck tracer is waited for only once" {
	start_loader 20
	freeze_tracer
	run_loader
	expect_match target 'LONG HOLDS [01]$'
	release_target
	await "$TRACER" any
	expect_text err "$CUT_SHORT"
}

@test "a signal ends a hold" {
	start_loader 1 20000
	freeze_tracer
	run_loader
	expect_text target 'LONG HOLDS 0'
	release_target
	await "$TRACER" any
	expect_text err "$CUT_SHORT"
}

@test "SIGKILL ends a hold, which then costs no hits" {
	start_loader 1
	freeze_tracer
	release_target "$LOADER_INPUT"
	wait_until has_spun_for 20
	kill -KILL "$LOADER"
	await "$LOADER" 137
	release_target
	await "$TRACER" any
	expect_no_text err "$CUT_SHORT"
}

@test "the tracer's death ends a hold" {
	start_loader 1
	freeze_tracer
	release_target "$LOADER_INPUT"
	wait_until has_spun_for 20
	kill -KILL "$TRACER"
	await "$LOADER"
	release_target
	expect_text target 'LONG HOLDS 0'
}

# bats test_tags=host
@test "a program with a timer signal is counted in full, or there is a warning" {
	start_loader 5 1000
	run_loader
	await "$TRACER" any
	[ "$(records row count)" = 5 ] || expect_text err "$CUT_SHORT"
}

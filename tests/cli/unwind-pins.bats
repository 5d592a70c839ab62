#!/usr/bin/env bats
# Stacks in detached pins, which have no tracer to make a table or to unwind a copy.

load helpers
load pins
load stacks

# pin_and_run WORK...: pins a trace of a private copy of the program, and then lets that work.
pin_and_run() {
	cp "$CORNERS-plain" corners
	start_target "$T/corners" wait "$@"
	detach sdttrace usdt:corners:hit --by stack
	${MEANWHILE:-}
	release_target
	await "$TARGET"
	inside 0 tracepin show "$DIR" --format folded -o folded
}

@test "a pin's stacks are whole through the C library, a fork and an exec" {
	pin_and_run fork
	expect_from_main 'in_child;hit 1' 'recurse;recurse;hit 1'
}

# bats test_tags=host
@test "a file that came later is left by its frame pointer only if it keeps one" {
	pin_and_run plugins "$STACKS"/{first,framed}.so
	# The pin has only their build IDs, so its reader finds the files in a process.
	start_target env LD_PRELOAD="$STACKS/first.so $STACKS/framed.so" "$CORNERS-plain" wait nap
	inside 0 tracepin show "$DIR" --format folded -o folded
	expect_from_main '[truncated];first_inner;hit 1' "$([ -n "$X86" ] || echo '[truncated];')call_plugin;enter;framed_inner;hit 1"
}

# bats test_tags=host
@test "they stay whole when an upgrade replaces the program" {
	upgrade() {
		cp corners new && mv new corners
	}
	MEANWHILE=upgrade pin_and_run signal
	expect_match folded '^_start;.*;main;interrupt;[^ ]*raise;.*;on_signal;hit 1$'
}

# bats test_tags=host
@test "one that is too deep for a pin is marked" {
	pin_and_run recurse 200
	expect_from_main "[truncated];$(printf 'recurse;%.0s' {1..107})hit 1"
}

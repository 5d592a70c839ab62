#!/usr/bin/env bats
# Python frames in pinned traces.

load helpers
load pins
load python

PYTHON=$BUILD/fixtures/frames/python3

@test "a detached pin has Python's own tracebacks, for every reader, after the process has gone" {
	start_target "$PYTHON" -S "$TRUTH_PY" wait kinds frozen
	detach functrace --ip sys_getpgid --by args.pid,stack --share
	release_target
	await "$TARGET"
	inside 0 tracepin show "$DIR" --format folded
	expect_tracebacks out target
	share_with_nobody "$BUILD/bin/tracepin"
	inside 0 "${AS_NOBODY[@]}" ./tracepin show "$DIR" --format folded
	expect_text out ";call ($TRUTH_PY:"
	inside 0 tracepin remove "$DIR"
	expect_no_pins
}

# bats test_tags=host
@test "a tracer that reads its own pin leaves the Python frames there" {
	inside 0 functrace "${GETPGID[@]}" --pin "$DIR" -- "$PYTHON" -S "$TRUTH_PY" kinds
	mv out truth
	expect_tracebacks folded truth
	inside 0 tracepin show "$DIR" --format folded
	expect_tracebacks out truth
}

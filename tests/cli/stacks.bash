# What the tests of unwinding by tables share.
#
# shellcheck disable=SC2034 # the variables are for the tests

STACKS=$BUILD/fixtures/stacks
CORNERS=$STACKS/corners
# No copy of our programs' stacks fits in this ring, so none can stand in for a walk that has failed.
NO_COPIES=(--unwind table --buffer 16K)

# fold TRACER OPTION...: the stacks are in $T/folded.
fold() {
	exits 0 "${RANDOMISED[@]}" "$1" --format folded -o folded "${@:2}"
}

# fold_running KIND MARKER WORK...: the same for a program that is running already.
fold_running() {
	start_target "$CORNERS-$1" wait "${@:3}"
	start_tracer sdttrace -p "$TARGET" --format folded -o folded "usdt:corners:$2" --by stack \
		--unwind table --buffer "${BUFFER:-16K}"
	finish
}

# expect_from_main LINE...: those are the stacks, with what is up to main left out of the whole ones.
expect_from_main() {
	local IFS=$'\n'
	expect_same_lines "$(sed 's/^_start;.*;main;//' folded)" "$*"
}

# expect_whole_steps KIND: the program counts its instructions, and each has a stack that leads back to it.
expect_whole_steps() {
	fold_running "$1" step step
	expect_equal "$1: $(grep -Ev '^_start;.*;main;step_through_tour;' folded)" "$1: "
	expect_equal "STEPS $(awk '{ sum += $NF } END { print sum }' folded)" "$(tail -n 1 target)"
	expect_text folded ';step_through_tour;tour;snprintf;'
}

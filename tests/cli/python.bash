# shellcheck shell=bash
# Checks of Python frames against Python's own traceback module. Each is run for several versions, as $PYTHON.

TRUTH_PY=${BATS_TEST_DIRNAME%/tests/*}/tests/fixtures/frames/truth.py
BUSY_PY=${TRUTH_PY%/*}/busy.py
GETPGID=(--ip sys_getpgid --by 'args.pid,stack' --format folded -o folded)

# python_frames FILE: for each folded stack, its first key, and then its Python frames and notes, innermost first.
python_frames() {
	awk -F ';' '{
		sub(/ [0-9]+$/, "")
		frames = ""
		for (i = NF; i > 1; i--)
			if ($i ~ /\)$|^\[(trunc|unread)|^_PyEval_EvalFrameDefault/)
				frames = frames (frames ? ";" : "") $i
		print $1, frames
	}' "$1"
}

python_truth() {
	sed -n 's/^TRUTH //p' "$1"
}

# expect_tracebacks FOLDED TRUTH
expect_tracebacks() {
	expect_text "$2" 'TRUTH '
	expect_same_lines "$(python_frames "$1")" "$(python_truth "$2")"
}

expect_python_calls() {
	exits 0 "${RANDOMISED[@]}" functrace "${GETPGID[@]}" "$@" -- "$PYTHON" -S -W ignore "$TRUTH_PY" kinds frozen reused children
	expect_tracebacks folded out
	expect_no_text err warning
}

expect_python_interleaved() {
	exits 0 functrace "${GETPGID[@]}" "$@" -- "$PYTHON" -S "$TRUTH_PY" through_c
	expect_tracebacks folded out
	expect_match folded ';Py_BytesMain;.*;<module> [^;]*;through_c [^;]*;.*ffi.*;qsort.*;through_c.<locals>.compare [^;]*;call [^;]*;.*getpgid;'"$KERNEL_ENTRY"
}

# Where a sample falls is chance, so this checks what must hold of every one: see busy.py.
expect_python_samples() {
	local callers='<module>( a( a_call( a_call_leaf)?| a_sort( a_sort_key)?| a_sum( a_sum_rows)?| a_catch( a_catch_raise)?)?)?'
	exits 0 stateprof -F "$1" --format folded -o folded -- "$PYTHON" -S "$BUSY_PY" 1
	grep -F busy.py folded | grep -v '\[truncated\]\|\[unreadable' | tr ';' '\n' |
		sed -n 's/^none$//p; s/ (.*busy\.py:[0-9]*).*//p' | awk -v RS= '{ $1 = $1; print }' | sort -u >paths
	expect_equal "$(grep -Evx "$callers" paths)" ''
	expect_equal "$(grep -v '\[truncated\]' folded | grep '_PyEval_EvalFrameDefault;.*busy\.py')" ''
	expect_text paths 'a a_call' 'a a_sort' 'a a_sum' 'a a_catch'
}

is_asleep() {
	! grep -qv ') S ' /proc/"$1"/task/*/stat
}

# The threads were asleep before the trace began, and stay so. It takes another spelling of --wall.
expect_python_sleepers() {
	start_target "$PYTHON" -S "$TRUTH_PY" sleepers wait
	wait_until is_asleep "$TARGET"
	exits 0 stateprof -p "$TARGET" "${1:---wall}" -d 300ms -f "tid != $TARGET" --format folded -o folded
	expect_same_lines "$(python_frames folded | cut -d ' ' -f 2-)" "$(python_truth target | cut -d ' ' -f 2-)"
	expect_match folded ';doze [^;]*;[^ ]*select'
}

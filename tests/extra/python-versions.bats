#!/usr/bin/env bats
# The checks of tests/cli/python.bats with interpreters from conda-forge.
# bats file_tags=host

load ../cli/helpers
load ../cli/python

# shellcheck disable=SC2034 # for the helpers
TOP=${BATS_TEST_DIRNAME%/tests/*}
# common_setup points the cache at the test's own folder.
INTERPRETERS=${XDG_CACHE_HOME:-$HOME/.cache}/probekit-python
# shellcheck disable=SC2034 # bats reads it
BATS_TEST_TIMEOUT=900

# use_python FOLDER PACKAGE...: sets $PYTHON to a stripped copy.
use_python() {
	local folder=$INTERPRETERS/$1
	[ -x "$folder/bin/python" ] || micromamba create -q -y -p "$folder" --override-channels -c conda-forge "${@:2}"
	PYTHON=$folder/bin/stripped
	strip "$(realpath "$folder/bin/python")" -o "$PYTHON"
}

check_python() {
	use_python "$1" "python=$1"
	expect_python_calls
	expect_python_interleaved
	expect_python_samples 4999
	expect_python_sleepers
	PYTHON=${PYTHON%/*}/python
	expect_python_calls
}

expect_only_native_frames() {
	exits 0 functrace "${GETPGID[@]}" -- "$PYTHON" -S -c 'import os; os.getpgid(0)'
	expect_text err "$1, so its stacks have only native frames"
	expect_equal "$(python_frames folded)" '0 _PyEval_EvalFrameDefault'
}

@test "Python 3.12" {
	check_python 3.12
}

@test "Python 3.13" {
	check_python 3.13
}

@test "Python 3.14" {
	check_python 3.14
}

@test "Python 3.10 and 3.15 get native frames and a warning" {
	use_python 3.15 python=3.15
	expect_only_native_frames 'is Python 3.15'
	use_python 3.10 python=3.10
	expect_only_native_frames 'is a Python older than 3.11'
}

@test "so does a free-threaded build" {
	use_python 3.14t python=3.14 python-freethreading
	expect_only_native_frames 'is a free-threaded Python 3.14'
}

#!/usr/bin/env bats
# Python frames, from Debian's stripped 3.11. tests/extra/python-versions.bats has the other versions.

load helpers
load python

PYTHON=$BUILD/fixtures/frames/python3
LATE_PYTHON=$BUILD/fixtures/frames/late-python

@test "a system call has Python's own traceback, in threads, generators, frozen and freed code, and children" {
	expect_python_calls
}

@test "a thread that sleeps through the trace has its traceback" {
	expect_python_sleepers
}

# bats test_tags=host
@test "so it has when waits are sampled" {
	expect_python_sleepers --wall=sample
}

@test "no sample has a false caller" {
	if in_guest; then expect_python_samples 199; else expect_python_samples 4999; fi
}

# bats test_tags=host
@test "Python, native and kernel frames are interleaved, however the stack is unwound" {
	expect_python_interleaved
	expect_python_interleaved --unwind dwarf
}

# bats test_tags=host,x86
@test "a walk by frame pointers, which the interpreter lacks, is marked as cut but has every Python frame" {
	exits 0 functrace "${GETPGID[@]}" --unwind fp -- "$PYTHON" -S "$TRUTH_PY" kinds
	expect_equal "$(grep -vc ';\[truncated\];' folded)" 0
	sed -i 's/;\[truncated\]//' folded
	expect_tracebacks folded out
}

# bats test_tags=host
@test "a stack with too many frames is marked as cut" {
	exits 0 functrace "${GETPGID[@]}" -- "$PYTHON" -S "$TRUTH_PY" too_deep
	expect_equal "$(python_frames folded)" "$(python_truth out | cut -d ';' -f 1-1024);[truncated]"
}

# bats test_tags=host
@test "a wait that begins during the trace is put down to its Python line" {
	exits 0 stateprof --wall -- "$PYTHON" -S -c $'import time\ndef nap():\n time.sleep(0.5)\nnap()'
	expect_text out 'nap (<string>:3)'
}

# bats test_tags=host
@test "events of a marker show Python frames as text, in JSON and in pprof" {
	local program=$'import gc\ndef tidy():\n gc.collect()\ntidy()' marker=(usdt:python:gc__start -f 'arg0 == 2' -g -n 1)
	exits 0 sdttrace "${marker[@]}" -- "$PYTHON" -S -c "$program"
	expect_text out $'\n\ttidy (<string>:3)\n\t<module> (<string>:4)\n'
	trace_command sdttrace "${marker[@]}" -- "$PYTHON" -S -c "$program"
	expect_text out '"tidy (<string>:3)","<module> (<string>:4)"'
	exits 0 sdttrace "${marker[@]}" --format pprof -o profile -- "$PYTHON" -S -c "$program"
	GOCACHE=$BUILD/go-cache go tool pprof -symbolize=none -raw profile >report
	expect_match report ' tidy <string>:3[ :].* <module> <string>:4[ :]'
}

# bats test_tags=host
@test "a file's name stays text, and a long one keeps its end" {
	local program='import os; exec(compile("os.getpgid(0)", "x" * 600 + "\x1b[2J;\n\udcff.py", "exec"))'
	trace_command functrace --ip sys_getpgid -g -- "$PYTHON" -S -c "$program"
	records event values.stack >stack
	expect_match stack '<module> \(\.\.\.x{240}'
	exits 0 functrace "${GETPGID[@]}" -- "$PYTHON" -S -c "$program"
	expect_equal "$(wc -l <folded)" 1
	expect_match folded '<module> \(\.\.\.x+[^;]*\.py:1\);'
	expect_no_text folded $'\e'
}

# bats test_tags=host
@test "an interpreter that a script starts has frames from its first line" {
	printf '#!/bin/sh\n%s -S %s call\necho done\n' "$PYTHON" "$TRUTH_PY" >job
	chmod +x job
	exits 0 functrace "${GETPGID[@]}" -- ./job
	expect_tracebacks folded out
}

# Once the tracer has shown one stack, it has seen the interpreter's file.
# bats test_tags=host
@test "an interpreter that nothing foretold gets a hint, and frames with --python on" {
	start_target "$LATE_PYTHON" "$PYTHON" -S "$TRUTH_PY" call
	start_tracer functrace -p "$TARGET" "${GETPGID[@]}"
	finish
	expect_text err 'is Python 3.1' ', but the trace began without Python frames; trace again with --python on'
	expect_text folded ';_PyEval_EvalFrameDefault;'

	start_target "$LATE_PYTHON" "$PYTHON" -S "$TRUTH_PY" call wait call
	start_tracer functrace -p "$TARGET" --ip sys_getpgid -g --python on
	release_target
	wait_for_text out getpgid "$TRACER"
	finish
	expect_text out $'\n\t'"$(python_truth target | sed -n '2s/^[0-9]* //p' | sed 's/;/\n\t/g')"
}

# bats test_tags=host
@test "--python off gives native frames, and no warning" {
	exits 0 functrace "${GETPGID[@]}" --python off -- "$PYTHON" -S "$TRUTH_PY" call
	expect_equal "$(python_frames folded)" '4200001 _PyEval_EvalFrameDefault'
	expect_no_text err warning
}

# bats test_tags=host
@test "a version that is not known gets native frames and a warning" {
	local address
	cp "$PYTHON" python3.99
	address=0x$(nm -D python3.99 | sed -n 's/ . Py_Version$//p')
	# The byte of the minor version.
	printf c | dd of=python3.99 bs=1 conv=notrunc status=none \
		seek=$(($(objdump -F -s --start-address="$address" -j .rodata python3.99 | grep -m 1 -oP 'offset:? \K0x\w+') + 2))
	exits 0 functrace "${GETPGID[@]}" -- ./python3.99 -S "$TRUTH_PY" call
	expect_text err 'python3.99 is Python 3.99, so its stacks have only native frames'
	expect_equal "$(python_frames folded)" '4200001 _PyEval_EvalFrameDefault'
}

# bats test_tags=host
@test "only a trace that may meet Python has its maps" {
	ring_sizes() {
		awk '$1 == "map_type:" { is_ring = $2 == 27 } $1 == "max_entries:" && is_ring { sum += $2 } END { print sum }' \
			/proc/"$TRACER"/fdinfo/*
	}
	start_target "$LATE_PYTHON" "$PYTHON"
	for choice in auto off on; do
		start_tracer stateprof -p "$TARGET" --format folded --python "$choice"
		sizes+=("$(ring_sizes)")
		stop_tracer
	done
	((sizes[0] == sizes[1] && sizes[1] < sizes[2])) || fail "the rings have: ${sizes[*]}"
}

# bats test_tags=guest
@test "a trace of the whole machine has the frames of an interpreter that was already running" {
	start_target "$PYTHON" -S "$TRUTH_PY" wait call wait
	start_tracer functrace -a -f 'args.pid > 4200000' "${GETPGID[@]}"
	release_target
	wait_until has_text target $'\nREADY\nTRUTH'
	wait_until is_asleep "$TARGET"
	stop_tracer
	expect_tracebacks folded target
}

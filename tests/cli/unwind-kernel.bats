#!/usr/bin/env bats
# Unwinding in the kernel, by tables.

load helpers
load stacks

# bats test_tags=host
@test "a flood through the C library is one whole stack, with no copies" {
	fold sdttrace usdt:corners:hit --by stack "${NO_COPIES[@]}" -- "$CORNERS-plain" sort 20000
	expect_match folded '^_start;.*;main;sort;[^ ]*qsort[^ ]*;compare;hit 20000$'
}

# bats test_tags=x86
@test "a stack is whole at every instruction of the PLT, lazy binding, the vDSO and a realigned frame" {
	expect_whole_steps plain
	expect_text folded _dl_fixup
}

@test "waits have whole stacks" {
	fold stateprof --wall -F 999 "${NO_COPIES[@]}" -- "$CORNERS-plain" nap
	expect_match folded '\[off-cpu\];_start;[^ ]*;main;nap;usleep;[^ ]*do_nanosleep'
}

# bats test_tags=host
@test "so have system calls" {
	fold functrace --ip sys_clock_nanosleep --by stack "${NO_COPIES[@]}" -- "$CORNERS-plain" nap
	expect_match folded "^_start;.*;main;nap;usleep;.*$DISPATCHER.* 1\$"
}

# bats test_tags=guest
@test "so have kernel functions, by fentry and by kprobe" {
	for backend in fentry kprobe; do
		has "${backend/kprobe/kprobes}" || continue
		fold functrace --backend "$backend" --ip hrtimer_nanosleep --by stack "${NO_COPIES[@]}" -- "$CORNERS-plain" nap
		expect_match folded '^_start;.*;main;nap;usleep;.*hrtimer_nanosleep 1$'
	done
}

@test "dlopen, dlclose, fork and exec are followed" {
	fold sdttrace usdt:corners:hit --by stack -- "$CORNERS-plain" plugins "$STACKS"/{first,second,second}.so
	expect_from_main 'call_plugin;enter;first_inner;hit 1' 'call_plugin;enter;second_inner;hit 2'
	fold sdttrace usdt:corners:hit --by stack "${NO_COPIES[@]}" -- "$CORNERS-plain" fork
	expect_from_main 'in_child;hit 1' 'recurse;recurse;hit 1'
}

# bats test_tags=host,x86
@test "so it is with i386, lld, a static program, .debug_frame and musl" {
	for kind in lld static debug-frame musl musl-static; do
		expect_whole_steps "$kind"
	done
	# While i386 code realigns its stack, its frame is in a register that only a copy follows.
	BUFFER=8M expect_whole_steps 32
}

# bats test_tags=host,x86
@test "musl's routines, which have no rules, lead to the program's, in copies too" {
	for unwind in table dwarf; do
		fold stateprof --wall -F 999 --unwind "$unwind" -- "$CORNERS-musl" nap
		expect_match folded '\[off-cpu\];_start;[^ ]*;main;nap;usleep;nanosleep;[^ ]*do_nanosleep'
	done
}

# bats test_tags=host
@test "a handler on a signal stack has the interrupted code for its caller" {
	for kind in plain ${X86:+32 musl-static}; do
		fold_running "$kind" hit signal
		expect_match folded '^_start;.*;main;interrupt;[^ ]*raise;.*;on_signal;hit 1$'
	done
}

# bats test_tags=host,x86
@test "assembly with no rules is followed or marked, and never by a frame pointer that it does not keep" {
	for unwind in table dwarf; do
		fold sdttrace usdt:corners:hit --by stack --unwind "$unwind" -- "$CORNERS-plain" assembly
		expect_from_main 'call_assembly;bare;hit 1' '[truncated];switched;hit 1'
	done
}

# bats test_tags=host
@test "a deep stack is stored in parts, and marked past 1,024 frames" {
	# With hit() and the four frames up to main, these are on either side of the size of a part.
	for depth in 175 176 1000; do
		fold sdttrace usdt:corners:hit --by stack "${NO_COPIES[@]}" -- "$CORNERS-plain" recurse "$depth"
		expect_from_main "$(printf 'recurse;%.0s' $(seq "$depth"))hit 1"
	done
	fold sdttrace usdt:corners:hit --by stack -- "$CORNERS-plain" recurse 1100
	expect_from_main "[truncated];$(printf 'recurse;%.0s' {1..1023})hit 1"
}

# bats test_tags=host
@test "a stack that needs a copy and gets none is marked and counted" {
	cp "$STACKS/first.so" late.so
	start_target "$CORNERS-plain" wait plugins "$T/late.so"
	start_tracer sdttrace -p "$TARGET" --format json usdt:corners:hit --by stack "${NO_COPIES[@]}"
	finish_unread
	expect_records summary 'events stacks_degraded' '1 1'
	expect_text out '["hit","first_inner"]},"count":1,"truncated":["stack"]'
}

# bats test_tags=host
@test "copies of a file share one table" {
	cp "$STACKS/first.so" copy.so
	start_target env LD_PRELOAD="$STACKS/first.so $T/copy.so" "$CORNERS-plain" wait plugins "$STACKS/first.so" "$T/copy.so"
	start_tracer sdttrace -v -p "$TARGET" --format json usdt:corners:hit --by stack "${NO_COPIES[@]}"
	finish
	expect_records summary 'events stacks_degraded' '2 0'
	expect_equal "$(grep -Ec 'unwind table of .*(first|copy).so' err)" 1
}

# bats test_tags=host
@test "a thread that has slept since before the trace has a whole stack" {
	start_target "$CORNERS-plain" wait nap
	wait_until grep -q '^State:.S' "/proc/$TARGET/status"
	fold stateprof -p "$TARGET" --wall -d 50ms "${NO_COPIES[@]}"
	expect_match folded '^[^ ]*\[off-cpu\];_start;[^ ]*;main;[^ ]*read(;[^ ]*syscall_cancel[^ ]*)? [0-9]+$'
}

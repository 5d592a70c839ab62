#!/usr/bin/env bats
# Stacks of hits. They are all taken in a child that has exited by the time of the report.

load helpers

CALLERS=$BUILD/fixtures/queries/callers

# folds OPTION... -- COMMAND: $T/folded has the stacks from main inwards.
folds() {
	exits 0 "${RANDOMISED[@]}" sdttrace --format folded -o whole "$@"
	sed 's/^.*;main;/main;/' whole >folded
}

# expect_paths LEFT RIGHT
expect_paths() {
	expect_same_lines "$(<folded)" "main;left;middle;leaf $1"$'\n'"main;right;middle;leaf $2"
}

@test "stacks are whole without frame pointers, at a return, and under pending return probes" {
	folds uretprobe:leaf -g --within uprobe:middle --returns kernel -- "$CALLERS"
	expect_paths 3 2
	expect_match whole '^_start;'
}

@test "so are those walked by frame pointer" {
	folds uretprobe:leaf -g --within uprobe:middle --returns kernel --unwind fp -- "$CALLERS-fp"
	expect_paths 3 2
}

@test "a system call's stack has the kernel's frames, then the program's" {
	trace_command functrace --ip sys_close -f 'fd == 1000' -g -- "$CALLERS"
	records event values.stack >stacks
	expect_equal "$(grep -Ec "$DISPATCHER.* $KERNEL_ENTRY.*close leaf middle (left|right) main " stacks)" 5
}

# bats test_tags=host
@test "markers, entries, returns and spans all have the same stack" {
	for program in "$CALLERS" "$CALLERS-fp" ${X86:+"$CALLERS-32"}; do
		folds usdt:stack:hit --by stack --sum arg0 --within uprobe:middle -- "$program"
		expect_paths 30 14
		folds uprobe:leaf --span -g -- "$program"
		expect_paths 3 2
		folds uretprobe:leaf -g --returns instructions -- "$program"
		expect_paths 3 2
	done
	folds uretprobe:leaf -g --within uprobe:middle -- "$CALLERS${X86:+-32}"
	expect_paths 3 2
}

# bats test_tags=host
@test "only copies of the stack can overflow the ring, and those that do are counted" {
	for unwind in auto dwarf; do
		start_target "$CALLERS"
		start_tracer sdttrace -p "$TARGET" --format json usdt:stack:hit --by stack --buffer 16K --unwind "$unwind"
		finish_unread
		expect_records summary events 5
		degraded+=("$(records summary stacks_degraded)")
	done
	[[ ${degraded[*]} == '0 '[45] ]] || fail "degraded: ${degraded[*]}"
}

# bats test_tags=host
@test "deep stacks are whole through 64 pending returns, and marked where they are cut" {
	for unwind in fp dwarf table; do
		folds usdt:stack:hit -g --unwind "$unwind" --within uprobe:sink --returns kernel -- "$CALLERS-fp" 170
		expect_equal "$(<folded)" "main;$(printf 'sink;%.0s' {1..170})leaf 1"
		folds usdt:stack:hit -g --unwind "$unwind" -- "$CALLERS-fp" 2000
		expect_match folded '^\[truncated\];(sink;)+leaf 1$'
	done
}

# bats test_tags=host
@test "a stack through a library without frame pointers is whole, or says that it is not" {
	trace_command sdttrace usdt:stack:callback -g -- "$CALLERS-fp" 1
	records event values.stack >stacks
	expect_match stacks '^compare .*qsort.* main '
	folds usdt:stack:callback -g --unwind fp -- "$CALLERS-fp" 1
	# arm64's C library keeps frame pointers.
	expect_match whole "^$([ -n "$X86" ] && echo '\[truncated\]' || echo _start);.*compare 1\$"
	folds usdt:stack:hit -g --unwind fp -- "$CALLERS-fp" 1
	expect_no_text whole truncated
}

# bats test_tags=host
@test "a frame with no symbol is its file and offset" {
	trace_command sdttrace usdt:stack:hit -g -n 1 -- "$CALLERS-stripped"
	read -ra frames < <(records event values.stack)
	expect_equal "${frames[0]%+*}" callers-stripped
	expect_equal "$(addr2line -fe "$CALLERS" "${frames[@]##*+}" | sed -n "1~2p;8q" | xargs)" 'leaf middle left main'
}

# bats test_tags=host
@test "text shows a frame a line, under its event" {
	exits 0 sdttrace usdt:stack:hit -g -n 1 -o events -- "$CALLERS"
	expect_match events $'stack:hit: arg0=10\n\tleaf\\+0x[0-9a-f]+ \\(callers\\)\n\tmiddle\\+0x'
}

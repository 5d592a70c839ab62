#!/usr/bin/env bats
# --inlined
# bats file_tags=host

load helpers
load places

@test "a function that was always inlined has each call, with its arguments" {
	for program in lines-gcc-{O0,O2,dwarf4,lto} lines-clang-O0; do
		echo "with $program"
		trace_command sdttrace --inlined uprobe:clamp --print value,arg1 -- "$PLACES/$program"
		# For arm64, gcc marks one copy twice on a path.
		if [[ -z $X86 && $program != *-O0 ]] && has_text out '"partial"'; then
			continue
		fi
		expect_truth 'probe values' clamp
		expect_no_text out partial
	done
	trace_command sdttrace --inlined uprobe:clamp -c -- "$PLACES/lines-clang-O2"
	MAY_BE_MARKED=1 expect_passes clamp
}

@test "copies and the function itself share a row, which is whole only with --inlined" {
	for program in copies-{gcc-O0,gcc-O2,clang-O2}; do
		echo "with $program"
		trace_command sdttrace -c uprobe:shop::tax -- "$PLACES/$program"
		expect_records row 'count partial' '1 inlined'
		expect_text err 'without --inlined'
		trace_command sdttrace -c --inlined uprobe:shop::tax uprobe:fee -- "$PLACES/$program"
		expect_passes shop::tax shop::fee
	done
	trace_command sdttrace --inlined 'uprobe:shop::???' --exclude uprobe:shop::pay --print price \
		-- "$PLACES/copies-gcc-O$((X86 ? 2 : 0))"
	expect_truth 'probe values' shop
}

@test "copies in Go and Rust" {
	trace_command sdttrace --inlined clamp=uprobe:main.clamp --print value -- "$PLACES/go"
	expect_truth 'probe values' clamp
	for program in rust-{0,2}; do
		trace_command sdttrace --inlined clamp=uprobe:lines::clamp --print value -- "$PLACES/$program"
		expect_truth 'probe values' clamp
	done
}

@test "a function with no code of its own suggests --inlined" {
	exits 2 sdttrace uprobe:clamp -- "$PLACES/lines-gcc-O2"
	expect_refusal 'inlined into each of its callers' 'add --inlined'
}

@test "a copy has no return, and a span says that it lacks those calls" {
	exits 2 sdttrace --inlined uretprobe:clamp -- "$PLACES/lines-gcc-O2"
	expect_refusal 'no return to see'
	trace_command sdttrace --inlined --latency uprobe:shop::tax -- "$PLACES/copies-gcc-O2"
	expect_records row 'count partial' '1 inlined'
	expect_text err 'no return to see'
}

@test "without debug information --inlined warns that it finds nothing" {
	strip -g -o stripped "$PLACES/copies-gcc-O2"
	trace_command sdttrace -c --inlined uprobe:shop::tax -- ./stripped
	expect_counts 'shop::tax 1'
	expect_text err 'finds no copies in'
}

@test "-l lists the copies' sites" {
	exits 0 sdttrace -l --inlined --format json "uprobe:$PLACES/lines-gcc-O0:clamp"
	expect_records probe 'probe sites' 'clamp 2'
}

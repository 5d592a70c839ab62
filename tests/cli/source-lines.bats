#!/usr/bin/env bats
# uprobe:[FILE]@SOURCE:LINE

load helpers
load places

CALLING_LINES=(body outer before inner after macro split either unrolled)

# trace_line PROGRAM SOURCE NAME OPTION...
trace_line() {
	local probes=()
	echo "$3 in $1"
	lines_named "$2" "$3"
	trace_command sdttrace "${probes[@]}" "${@:4}" -- "$PLACES/$1"
}

# count_lines PROGRAM NAME...
count_lines() {
	local probes=()
	echo "with $1"
	lines_named lines.c "${@:2}"
	lines_named lines.h header
	trace_command sdttrace -c "${probes[@]}" -- "$PLACES/$1"
	expect_passes "${@:2}" header
}

@test "lines of a running program count each pass, also where several start at one instruction" {
	local folded
	folded=$(line_of lines.c folded)
	start_target "$PLACES/lines-gcc-O2" wait
	trace_target sdttrace "uprobe:@lines.c:"{$((folded - 1)),"$folded",$((folded + 1))} --by step
	expect_same_lines "$(records row probe key | sort -u)" "$(for n in {0..9}; do
		printf 'lines.c:%d %d\n' $((folded - 1)) "$n" "$folded" $((n + 1)) $((folded + 1)) $((n + 3))
	done)"
	expect_equal "$(records summary events)" 30
}

# bats test_tags=host
@test "without optimisation each line counts exactly its passes" {
	count_lines lines-gcc-O0 "${CALLING_LINES[@]}" case for folded
	count_lines lines-clang-O0 "${CALLING_LINES[@]}" case for folded
}

# bats test_tags=host
@test "so does each line with a call in gcc's optimised code" {
	for build in O2 dwarf4 ${X86:+32}; do
		count_lines "lines-gcc-$build" "${CALLING_LINES[@]}" case
	done
}

# bats test_tags=host
@test "any other line in optimised code is exact, or marked with a warning" {
	MAY_BE_MARKED=1 count_lines lines-gcc-O2 for folded
	MAY_BE_MARKED=1 count_lines lines-gcc-lto "${CALLING_LINES[@]}" case for
	MAY_BE_MARKED=1 count_lines lines-clang-O2 "${CALLING_LINES[@]}" for
	expect_text out '"probe":"unrolled","key":{},"count":1,"partial":["optimised"]'
}

# bats test_tags=host,x86
@test "in random programs no count is wrong without a mark, and no value is wrong" {
	local oracle=$SOURCES/random_lines.py
	for program in "$PLACES"/random-*-*; do
		echo "with $program"
		local source=${program%-*}.c
		local probes=(--inlined 'uprobe:f?' "uprobe:@${source##*/}:*")
		sdttrace -l --format json -x "$program" "${probes[@]}" >listed
		trace_command sdttrace "${probes[@]}" -- "$program"
		"$oracle" judge "$source" "${program%-*}.truth" <(cat listed out) >verdict
		cat verdict
		expect_no_text verdict WRONG
		expect_match verdict '^exact=[1-9]'
		[[ $program != *O0 ]] || expect_match verdict ' marked=0 needless=0 values=([0-9]+) read=\1$'
	done
}

# bats test_tags=host
@test "locals have the values that they had before the line" {
	for program in lines-gcc-{O0,O2,dwarf4,lto} ${X86:+lines-gcc-32} lines-clang-{O0,O2}; do
		trace_line "$program" lines.c body --print i,square,total
		expect_truth 'probe values' body
	done
}

# bats test_tags=host
@test "a name means the innermost variable that has been declared" {
	for program in lines-gcc-{O0,O2} lines-clang-O0; do
		local probes=()
		lines_named lines.c outer before inner after
		trace_command sdttrace "${probes[@]}" --print n,depth -- "$PLACES/$program"
		expect_truth 'probe values' '@(outer|before|inner|after)'
	done
}

# bats test_tags=host
@test "a static local, and a local of each inlined copy of a header's line" {
	for program in lines-gcc-{O0,O2}; do
		trace_line "$program" lines.c macro --print n,calls
		expect_truth 'probe values' macro
		trace_line "$program" lines.h header --print value-limit
		expect_truth 'probe values' header
	done
	trace_line lines-gcc-O0 lines.h header --print excess
	expect_truth 'probe values' header
}

# bats test_tags=host
@test "an event shows the variables unasked, and one with no value yet is unreadable" {
	trace_line lines-gcc-O0 lines.c body -f 'i == 3'
	expect_text out '"values":{"count":10,"total":8,"i":3,"square":9}'
	trace_command sdttrace "uprobe:@lines.c:$(($(line_of lines.c body) - 3))" --by square -- "$PLACES/lines-gcc-O0"
	expect_records row 'key count' 'null 10'
	expect_text err 'has no value yet'
}

# bats test_tags=host
@test "a line starts and ends spans, sets a mark, and has its callers' stack" {
	local first last
	first=uprobe:@lines.c:$(line_of lines.c macro) last=uprobe:@lines.c:$(line_of lines.c either)
	trace_command sdttrace "$first" --end "$last" -c -- "$PLACES/lines-gcc-O2"
	expect_records row count 10
	expect_records summary unfinished 0
	trace_command sdttrace "$last" --mark "n@$first" --by state,n -f 'n == 4' -- "$PLACES/lines-gcc-O2"
	expect_records row 'key count' '4 4 1'
	trace_command sdttrace "$first" --by stack -- "$PLACES/lines-gcc-O2"
	expect_match out '"stack":\["pieces","main",.*"count":10'
}

# bats test_tags=host
@test "lines of C++, Rust and Go" {
	for program in copies-{gcc-O0,gcc-O2,clang-O2}; do
		trace_line "$program" copies.cc caught -c
		MAY_BE_MARKED=1 expect_passes caught
	done
	for program in rust-{0,2}; do
		trace_line "$program" lines.rs body --print n,square
		expect_truth 'probe values' body
		trace_line "$program" lines.rs closure --print n
		expect_truth 'probe values' closure
	done
	trace_line go lines.go opening --print depth
	expect_truth 'probe values' opening
	expect_no_text err warning
	for program in go-plain go; do
		trace_line "$program" lines.go body --print i,square,name
		expect_truth 'probe values' body
	done
	expect_text err 'is optimised Go'
}

# bats test_tags=host
@test "every line's place in libc's allocator is the start of an instruction" {
	local libc=/usr/lib/$HOSTTYPE-linux-gnu/libc.so.6
	sdttrace -l -v "uprobe:$libc@malloc/malloc.c:*" | awk '$1 == "site" { print substr($2, 3) ":" }' | sort -u >sites
	(($(wc -l <sites) > 1000))
	objdump -d --no-show-raw-insn --start-address="0x$(head -n 1 sites | tr -d :)" \
		--stop-address=$((0x$(tail -n 1 sites | tr -d :) + 16)) "$libc" | awk '{ print $1 }' | sort -u >instructions
	expect_equal "$(comm -23 sites instructions)" ''
}

# bats test_tags=host,x86
@test "a line table that points inside an instruction is refused" {
	exits 2 sdttrace -c 'uprobe:@astray.c:100' -- "$PLACES/astray"
	expect_refusal 'inside an instruction'
}

# bats test_tags=host
@test "-l lists the lines in order, and -v their variables" {
	exits 0 sdttrace -l "uprobe:$PLACES/lines-gcc-O0@lines.h:*" --format json
	expect_equal "$(records probe probe | xargs)" 'lines.h:4 lines.h:6 lines.h:7 lines.h:8 lines.h:9 lines.h:10'
	exits 0 sdttrace -l -v "uprobe:$PLACES/lines-gcc-O2@places/lines.c:$(line_of lines.c body)"
	expect_text out 'count: long int, in a register' 'local square: long int, in a register'
}

# bats test_tags=host
@test "a line that cannot be probed gets the cause and the next step" {
	local empty program=$PLACES/lines-gcc-O0
	empty=$(line_of lines.c empty)
	exits 2 sdttrace "uprobe:@lines.c:$empty" -- "$program"
	expect_refusal "no statement starts at lines.c:$empty" "and $((empty + 1))"
	exits 2 sdttrace uprobe:@lines.c:9999 -- "$program"
	expect_refusal 'The last line with one is'
	exits 2 sdttrace uprobe:@lnes.c:30 -- "$program"
	expect_refusal 'no source file lnes.c' 'did you mean lines.c'
	exits 2 sdttrace uprobe:@ines.c:30 -- "$program"
	expect_refusal 'no source file'
	exits 2 sdttrace uprobe:lines.c:30 -- "$program"
	expect_refusal 'write uprobe:@lines.c:30'
	exits 2 sdttrace uretprobe:@lines.c:30 -- "$program"
	expect_refusal 'has no return'
	for probe in uprobe:@lines.c{,:,:0,:x,:99999999999} uprobe:@:30; do
		exits 2 sdttrace "$probe" -- "$program"
		expect_refusal 'uprobe:@server.c:120'
	done
	strip -o stripped "$program"
	exits 2 sdttrace uprobe:@lines.c:30 -- ./stripped
	expect_refusal 'needs debug information' --debug-dir
}

# bats test_tags=host
@test "two source files of one name must be told apart" {
	mkdir one two
	echo 'int other(void); int main(void) { return other() + other(); }' >one/util.c
	echo 'int other(void) { return 0; }' >two/util.c
	gcc -g one/util.c two/util.c -o program
	exits 2 sdttrace uprobe:@util.c:1 -- ./program
	expect_refusal '2 source files' one/util.c two/util.c
	trace_command sdttrace -c uprobe:@two/util.c:1 "uprobe:@$T/one/util.c:1" -- ./program
	expect_counts 'two/util.c:1 2' "$T/one/util.c:1 1"
}

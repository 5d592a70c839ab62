#!/usr/bin/env bats
# Inlined frames, functions with no symbol, hints for generated code, and what pprof is given.
# bats file_tags=host

load helpers
load frames

FRAMES=$BUILD/fixtures/frames
OWN_FUNCTIONS='^(main|run|query|hash_rows?|copy_rows)$'

# symbol_offset FILE FUNCTION: where the function starts in the file.
symbol_offset() {
	objdump -F --disassemble="$2" "$1" | grep -m 1 -oP "^\w+ <$2> \(File Offset: \K\w+"
}

@test "inlined calls are frames, with the lines that the program reports" {
	for kind in gcc clang cxx split lto; do
		expect_callers "$OWN_FUNCTIONS" uprobe:hit "$FRAMES/inlined-$kind"
	done
}

@test "so are those of a stripped Go program" {
	expect_go_inlined_frames "$FRAMES"
}

@test "text marks an inlined frame, and the other formats have it as any other" {
	exits 0 sdttrace uprobe:hit -g -n 1 -o events -- "$FRAMES/inlined-gcc"
	expect_match events $'\thash_row \\[inlined\\] [^\n]*\n\thash_rows \\[inlined\\] [^\n]*\n\tquery\\+0x'
	exits 0 sdttrace uprobe:hit -g --format folded -o folded -- "$FRAMES/inlined-gcc"
	expect_same_lines "$(sed 's/.*;main;run;query;//' folded)" $'hash_rows;hash_row;hit 1\ncopy_rows;hit 1\nhit 1'
}

@test "a function with no symbol is one frame, also in a static program" {
	for kind in gcc static; do
		for function in main query hit; do
			declare "$function=stripped-$kind+$(symbol_offset "$FRAMES/inlined-$kind" "$function")"
		done
		exits 0 functrace --ip sys_getpgid -g --format folded -o folded -- "$FRAMES/stripped-$kind"
		expect_equal "$(wc -l <folded)" 1
		# shellcheck disable=SC2154 # declared above
		expect_text folded ";$main;$query;$hit;"
	done
}

@test "the pprof profile of a stripped program can be named on another machine" {
	address=0x$(nm "$FRAMES/inlined-gcc" | sed -n 's/ T hit$//p')
	cp "$FRAMES/stripped-gcc" app
	exits 0 sdttrace "uprobe:./app:$address" -g --format pprof -o profile -- ./app
	rm app
	build_id=$(readelf -n "$FRAMES/inlined-gcc" | sed -n 's/.*Build ID: //p')
	pprof -symbolize=none -raw profile >report
	expect_match report $'Duration: [0-9.]*[1-9].*\nMappings\n1: [^\n]*/app '"$build_id"$' *\n'

	# Each address stands for a whole chain of inlined calls.
	expect_same_lines "$(awk '$3 == "M=1" { print $2 }' report | addr2line -fipse "$FRAMES/inlined-gcc" |
		sed -E 's/ \(discriminator.*//; s/^ \(inlined by\) //; s/ at .*:/:/' | grep -Ev '^(hit|_start):' | sort -u)" \
		"$(sed -n 's/^TRUTH //p' out | tr ';' '\n' | sort -u)"
	pprof -top -lines "$FRAMES/inlined-gcc" profile >report
	expect_match report $'  hit [^\n]*inlined\\.c:[0-9]+\n.*  query [^\n]*inlined\\.c:[0-9]+'
}

# bats test_tags=x86
@test "Node with no map of its code gets a hint, and none with the flags that the hint gives" {
	local script='function spin() { let sum = 0; for (let i = 0; i < 3e8; i++) sum += i; return sum }
		console.log(process.pid); spin()'
	exits 0 stateprof -F 499 -- node -e "$script"
	expect_text err 'the JavaScript functions of process' 'start node with --perf-basic-prof'
	read -ra flags < <(grep -oP 'start node with \K[^,]*' err)
	exits 0 stateprof -F 499 --format folded -o profile -- node "${flags[@]}" -e "$script"
	rm "/tmp/perf-$(<out).map"
	expect_no_text err 'have no names'
	expect_match profile '[*~]spin '
}

# bats test_tags=x86
@test "Java with no map of its code gets a hint, in a profile and with events" {
	local java=("$FX/jdk/bin/java" -XX:-UsePerfData -cp "$BUILD/fixtures/state" Spin)
	exits 0 stateprof -F 499 --format folded -o profile -- "${java[@]}"
	expect_text err "run \`jcmd $(<out) Compiler.perfmap\`" -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer
	exits 0 functrace --ip sys_write -g -o events -- "${java[@]}"
	expect_equal "$(grep -c 'the Java methods of process' err)" 1
}

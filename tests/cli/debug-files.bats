#!/usr/bin/env bats
# Where debug information is found, and what is said where it cannot be used.
# bats file_tags=host,x86

load helpers
load places

# Makes ./program, which is stripped, and ./program.debug.
split_program() {
	objcopy --only-keep-debug "$PLACES/lines-gcc-O2" program.debug
	strip -o program "$PLACES/lines-gcc-O2"
}

build_id() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

# expect_locals OPTION...: a line of ./program can be probed, and has its variables.
expect_locals() {
	trace_command sdttrace "body=uprobe:@lines.c:$(line_of lines.c body)" --print i,square,total "$@" -- ./program
	expect_truth 'probe values' body
}

@test "MiniDebugInfo names a stripped program's functions, for probes and for stacks" {
	split_program
	strip -g -o mini program.debug
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz program
	trace_command sdttrace uprobe:pieces --by stack -- ./program
	expect_match out '"stack":\["pieces","main",.*"count":10'
	exits 0 sdttrace -l --format json 'uprobe:./program:shad*'
	expect_records probe probe shadows
}

@test "MiniDebugInfo that is damaged, or not ELF, is passed over with a warning" {
	split_program
	xz -c program.debug | head -c 300 >cut.xz
	echo text | xz >text.xz
	for packed in cut.xz text.xz; do
		objcopy --add-section .gnu_debugdata="$packed" program damaged
		exits 2 sdttrace -l uprobe:./damaged:pieces
		expect_text err '.gnu_debugdata of ./damaged are not used' 'no function pieces'
	done
}

@test "--debug-dir finds a debug file by build ID, by name, by debuglink, and as the unstripped program" {
	local id
	split_program
	id=$(build_id program)
	mkdir -p "by-id/.build-id/${id:0:2}" by-name by-link whole empty
	cp program.debug "by-id/.build-id/${id:0:2}/${id:2}.debug"
	cp program.debug by-link/other.dbg
	mv program.debug by-name
	cp "$PLACES/lines-gcc-O2" whole/program
	objcopy --add-gnu-debuglink=by-link/other.dbg program
	for folder in by-id by-name by-link whole; do
		echo "in $folder"
		expect_locals --debug-dir empty --debug-dir "$folder"
	done
	trace_command sdttrace uprobe:pieces --by stack --debug-dir by-id -- ./program
	expect_match out '"stack":\["pieces","main",'
}

@test "a debug file of another build is never used, and a folder must exist" {
	split_program
	mkdir stale
	objcopy --only-keep-debug "$PLACES/lines-gcc-O0" stale/program.debug
	exits 2 sdttrace uprobe:pieces --debug-dir stale -- ./program
	expect_refusal 'ignoring stale/program.debug: it is for another build' 'no function pieces'
	exits 2 sdttrace uprobe:pieces --debug-dir nowhere -- ./program
	expect_refusal '--debug-dir nowhere: No such file'
}

@test "what dwz moved to a supplement is read, in either form, and missed aloud" {
	for form in --dwarf-5 --no-import-optimize; do
		echo "with $form"
		rm -rf elsewhere
		cp "$PLACES/lines-gcc-O2" program
		cp program twin
		dwz "$form" -m common program twin
		[[ $form != --dwarf-5 || $(readelf -S program) == *.debug_sup* ]]
		expect_locals
		trace_command sdttrace --inlined uprobe:clamp --print value,limit -- ./program
		expect_truth 'probe values' clamp
		mkdir elsewhere && mv common elsewhere
		expect_locals --debug-dir elsewhere
		exits 2 sdttrace uprobe:loop --print count -- ./program
		expect_text err 'its other part, common, is missing'
	done
}

@test "split DWARF is read from .dwo files, and a .dwp package is named as the cause" {
	gcc -O2 -g -gdwarf-4 -gsplit-dwarf -c "$SOURCES/lines.c"
	gcc lines.o -o program
	expect_locals
	llvm-dwp -e program -o program.dwp
	rm lines.dwo
	! pkg-config 'libdw >= 0.191' || { expect_locals; return; }
	exits 2 sdttrace uprobe:loop --print count -- ./program
	expect_refusal 'lines.dwo is missing' 'cannot read a .dwp'
	exits 2 sdttrace uprobe:@lines.c:35 -- ./program
	expect_refusal 'cannot read a .dwp' 'are not described'
	trace_command sdttrace uprobe:loop -- ./program
	expect_text err 'cannot read a .dwp'
}

@test "zstd is named as the cause, and the way round it works" {
	objcopy --compress-debug-sections=zstd "$PLACES/lines-gcc-O2" program
	! pkg-config 'libelf >= 0.189' || { expect_locals; return; }
	trace_command sdttrace uprobe:loop -- ./program
	expect_text err 'cannot read zstd' 'objcopy --decompress-debug-sections' --debug-dir
	mkdir unpacked
	objcopy --decompress-debug-sections program unpacked/program
	expect_locals --debug-dir unpacked
}

# Debian's server listens on every address, so it gets a network of its own, which has only loopback. The function
# sdttrace then runs the command there.
start_debuginfod() {
	# shellcheck disable=SC2016 # for the inner shell
	in_background unshare --net sh -c 'ip link set lo up && exec debuginfod -v -d :memory: -p 8002 -c 1 -F "$0"' "$1" \
		>server.log 2>&1
	SERVER=$!
	wait_for_text server.log 'started http server' "$SERVER"
	export DEBUGINFOD_CACHE_PATH=$T/downloads DEBUGINFOD_URLS=http://127.0.0.1:8002 no_proxy=127.0.0.1
	sdttrace() {
		nsenter --net --target "$SERVER" "$BUILD/bin/sdttrace" "$@"
	}
}

# serves FILE
serves() {
	nsenter --net --target "$SERVER" curl -sfo /dev/null "$DEBUGINFOD_URLS/buildid/$(build_id "$1")/debuginfo"
}

@test "debuginfod gives a debug file and its supplement, only when DEBUGINFOD_URLS is set" {
	mkdir served
	cp "$PLACES/lines-gcc-O2" whole
	cp whole twin
	dwz -m served/common -M /nowhere/common whole twin
	objcopy --only-keep-debug whole served/program.debug
	strip -o program whole
	strip -o unknown "$PLACES/lines-gcc-O0"
	start_debuginfod served
	wait_until serves program
	wait_until serves served/common

	DEBUGINFOD_URLS='' exits 2 sdttrace uprobe:pieces -- ./program
	[ ! -e downloads ]
	expect_locals
	trace_command sdttrace uprobe:pieces --by stack -- ./program
	expect_match out '"stack":\["pieces","main",'
	exits 2 sdttrace uprobe:pieces -- ./unknown
	expect_refusal 'no function pieces'
	expect_no_text err warning
}

@test "a server that cannot be reached costs one warning, and the trace goes on" {
	mkdir served
	strip -g -o program "$PLACES/lines-gcc-O2"
	start_debuginfod served
	DEBUGINFOD_URLS=http://127.0.0.1:8003 trace_command sdttrace -c uprobe:pieces -- ./program
	expect_counts 'pieces 10'
	expect_equal "$(grep -c 'from DEBUGINFOD_URLS' err)" 1
}

#!/usr/bin/env bats
# sdttrace -l
# bats file_tags=host

load helpers

sites_by_readelf() {
	readelf -n "$1" | awk '$1 == "Provider:" { provider = $2 } $1 == "Name:" { sites[provider ":" $2]++ }
		END { for (marker in sites) print marker, sites[marker] }'
}

# bats test_tags=x86
@test "markers and their sites agree with readelf" {
	for file in "$FX"/{mysql,operands-32,sites-3000,python3,jdk/lib/server/libjvm.so} "$POSTGRES_BIN/postgres"; do
		echo "with $file"
		exits 0 sdttrace -l -x "$file" --format json
		expect_records probe 'probe sites' "$(sites_by_readelf "$file")"
	done
}

@test "a pattern narrows the list" {
	exits 0 sdttrace -l 'usdt:mysql:query*' -x "$FX/mysql" --format json
	expect_records probe 'probe file semaphore' "mysql:query__"{start,done}" $(realpath "$FX/mysql") true"
}

@test "a process's list includes its libraries" {
	start_target "$FX/loader" "$FX/libplugin.so" early
	exits 0 sdttrace -l 'usdt:plugin:*' -p "$TARGET" --format json
	expect_records probe 'probe file' "plugin:call $(realpath "$FX/libplugin.so")"
}

@test "-v shows the site, the semaphore, and each argument's name, type and location" {
	readelf -n "$FX/mysql" | grep -A2 'Name: update__start' >note
	[[ $(<note) =~ Location:\ 0x0*([0-9a-f]+).*Semaphore:\ 0x0*([0-9a-f]+).*Arguments:\ 8@([^ ]+) ]]
	local facts=("${BASH_REMATCH[@]:1}")
	exits 0 sdttrace -l usdt:mysql:update__start -v -x "$FX/mysql"
	expect_text out query 'char *' "${facts[@]}"
}

@test "listing a readable file needs no root" {
	share_with_nobody "$BUILD/bin/sdttrace" "$FX/app"
	exits 0 "${AS_NOBODY[@]}" ./sdttrace -l -x ./app
	expect_text out app:plain app:never
}

@test "listing together with a tracing option is an error" {
	exits 2 sdttrace -l -x "$FX/app" -c
	expect_refusal
}

@test "-v shows each overload's signature from its mangled name, with no debug information" {
	strip -g -o program "$BUILD/fixtures/places/copies-gcc-O2"
	exits 0 sdttrace -l -v uprobe:./program:shop::pay
	expect_text out 'shop::pay(long)' 'shop::pay(char const*, int)'
}

@test "-v says in plain words where a function's parameter is" {
	exits 0 sdttrace -l -v "uprobe:$BUILD/fixtures/places/lines-gcc-O2:loop"
	expect_text out 'count: long int, in '
	expect_no_text out ' at in '
}

@test "a pattern that matches nothing draws a warning, and is an error only if all are like that" {
	exits 0 sdttrace -l -x "$FX/mysql" uprobe:absent mysql:query__start 'usdt:absent:*' --format json
	expect_records probe probe mysql:query__start
	expect_text err 'warning: no function absent' 'warning: no marker absent:*'
	exits 2 sdttrace -l -x "$FX/mysql" uprobe:absent 'usdt:absent:*'
	expect_refusal 'no function absent' 'no marker absent:*'
}

@test "a function's bare name suggests uprobe:" {
	exits 2 sdttrace -l -x "$POSTGRES_BIN/postgres" PortalRun
	expect_refusal 'write uprobe:PortalRun'
	start_target "$BUILD/fixtures/places/lines-gcc-O2" wait
	exits 2 sdttrace -p "$TARGET" pieces
	expect_refusal 'write uprobe:pieces'
	exits 2 sdttrace pieces -- "$BUILD/fixtures/places/lines-gcc-O2"
	expect_text err 'write uprobe:pieces'
}

@test "an output file whose name suggests a format draws a hint, unless a format is given" {
	local trace=(-c uprobe:pieces -- "$BUILD/fixtures/places/lines-gcc-O2")
	exits 0 sdttrace -o x.html "${trace[@]}"
	expect_text err 'x.html will hold plain text' 'add --format '
	expect_text x.html pieces
	exits 0 sdttrace -o x.html --format text "${trace[@]}"
	expect_no_text err warning
	exits 0 sdttrace -o x.txt "${trace[@]}"
	expect_no_text err warning
}

@test "a file's path may be a glob, which passes over what is not a program" {
	mkdir -p v{1,2,3}/bin
	cp "$BUILD/fixtures/places/lines-gcc-O0" v1/bin/server
	cp "$BUILD/fixtures/places/lines-gcc-O2" v2/bin/server
	echo text >v3/bin/server
	exits 0 sdttrace -l --format json 'uprobe:./v*/bin/serv?r:pieces'
	expect_records probe file "$(realpath v1/bin/server)" "$(realpath v2/bin/server)"
	trace_command sdttrace -c "uprobe:$T/v*/bin/server:pieces" "uprobe:$T/v*/bin/server@lines.c:35" -- \
		sh -c 'v1/bin/server; v2/bin/server'
	expect_counts 'pieces 20' 'lines.c:35 20'
	exits 0 sdttrace -l --format json "usdt:$FX/mys?l:mysql:query__start"
	expect_records probe probe mysql:query__start
	exits 2 sdttrace -l 'uprobe:./w*/server:pieces'
	expect_refusal 'no program or library matches ./w*/server'
}

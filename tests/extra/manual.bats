#!/usr/bin/env bats
# Each command that the README, the pages, the manual pages and the help texts show runs as it is written, against a
# program that has what it names. Many trace the whole machine or its C library, so they run in a guest.
# The recipes for servers and runtimes are left to tests/cli/recipes-*.bats, which also check their figures.
# shellcheck disable=SC2016 # the backticks are Markdown's
# bats file_tags=guest

load ../cli/helpers

TOP=${BATS_TEST_DIRNAME%/tests/*}
MANUAL=$BUILD/fixtures/manual
FOR_POSTGRES='postgresql|my_wait_event_info|debug_query_string'
FOR_GO='--tag tenant|main\.handle|net/http'
FOR_PINS='/sys/fs/bpf|^tracepin'
FOR_RECORDINGS='^tracereport'
# One needs a public server, and the other would read all of /usr through the guest's slow file system.
ELSEWHERE='DEBUGINFOD_URLS|--scan /usr'

# The blocks of code, the right column of the table of peers, and the help texts, with no comments and each line once.
all_examples() {
	local command page
	{
		for page in "$TOP"/{README.md,docs/*.md,docs/man/*.scd}; do
			[[ $page == */recipes.md ]] || sed -n '/^```/,/^```/p' "$page"
		done
		sed -n '/^## Memory leaks/,$ { s/^|.*| `\(.*\)` |$/\1/; s/`, `/\n/; p }' "$TOP/docs/recipes.md"
		for command in sdttrace functrace stateprof tracepin tracereport; do
			"$command" --help | sed -n '/^Examples:/,/^$/ { s/^  //; s/   .*//; p }'
		done
	} | sed -E 's/^\$ //; s/ +# .*//' | grep -E '^(sdttrace|functrace|stateprof|tracepin|tracereport|bpftool|go) ' |
		grep -vE -- "$ELSEWHERE" | awk '!seen[$0]++'
}

# choose 'REGEX' ['BUT NOT']: sets $examples.
choose() {
	mapfile -t examples < <(all_examples | grep -E -- "$1" | grep -vE -- "${2:-^$}")
	((${#examples[@]})) || fail "no example matches $1"
}

# try 'EXAMPLE' [PID]: one that would go on is given a second.
try() {
	local line=${1/ -d [0-9]0s/}
	line=${line/PID/${2:-}} line=${line/FILE/$T/app} line=${line/COMMAND/./app}
	[[ $line =~ ^(go|bpftool|tracereport)|\ (--|-l|--detach|--scan)(\ |$) || ($line == tracepin* && $line != *' -i '*) ]] ||
		line+=' -d 1s'
	[[ $line != *--live* ]] || line="TERM=xterm script -qec ${line@Q} /dev/null"
	exits 0 bash -c "$line" || failures+=("$1" "$(tail -n 4 err)")
}

# try_all [PID]
try_all() {
	local example
	for example in "${examples[@]}"; do
		try "$example" "${1:-}"
	done
}

expect_no_failures() {
	((${#failures[@]} == 0)) || fail "${failures[@]}"
}

# documented 'PAGE' 'REGEX': runs the page's own line.
documented() {
	eval "$(grep -E -m 1 -- "$2" "$TOP/docs/$1" || echo false)"
}

@test "the examples for PostgreSQL" {
	start_postgres
	echo 'SELECT pg_sleep(0.05)' >script
	in_background "$POSTGRES_BIN/pgbench" -n -f script -T 3600 >/dev/null 2>&1
	choose "$FOR_POSTGRES" "$FOR_PINS"
	try_all "$POSTMASTER"
	expect_no_failures
}

@test "the examples for Python and Go" {
	start_target "$FX/python3" -c 'print("READY", flush=True); input()'
	choose 'usdt:python|py\.html'
	try_all "$TARGET"
	TARGET_OUTPUT=other start_target "$MANUAL/service"
	choose "$FOR_GO"
	try_all "$TARGET"
	expect_no_failures
}

@test "the examples for MySQL" {
	start_target "$FX/mysql"
	choose 'PID.*usdt:mysql' "$FOR_PINS"
	try_all "$TARGET"
	expect_no_failures
}

@test "the examples of pins" {
	local example
	TARGET_OUTPUT=other start_target "$FX/mysql"
	start_postgres
	defer tracepin remove /sys/fs/bpf/{updates,stuck,profile}
	exits 0 stateprof -p "$POSTMASTER" --pin /sys/fs/bpf/profile --detach
	choose "$FOR_PINS"
	for example in "${examples[@]}"; do
		if [[ $example =~ --pin\ ([^ ]+) ]]; then
			[ ! -e "${BASH_REMATCH[1]}" ] || tracepin remove "${BASH_REMATCH[1]}"
		elif [ ! -e /sys/fs/bpf/updates ]; then
			exits 0 sdttrace -p "$TARGET" usdt:mysql:update__start -c --pin /sys/fs/bpf/updates --detach
		fi
		try "$example" "$([[ $example == *postgresql* ]] && echo "$POSTMASTER" || echo "$TARGET")"
	done
	expect_no_failures
}

@test "the examples of recordings" {
	local time
	start_postgres
	echo 'SELECT pg_sleep(0.05)' >script
	in_background "$POSTGRES_BIN/pgbench" -n -f script -T 999999 >/dev/null 2>&1
	# The guest's clock is its own.
	defer date -s "@$EPOCHSECONDS"
	for time in 'tomorrow 02:30' 03:12; do
		date -s "$time" >/dev/null
		exits 0 stateprof -p "$POSTMASTER" --app postgresql --record pg.db -d 3s
		[ -e before.db ] || cp pg.db before.db
	done
	cp pg.db after.db
	choose "$FOR_RECORDINGS"
	try_all
	expect_no_failures
}

@test "all the other examples" {
	cp "$MANUAL/app" "$TOP/tests/fixtures/manual/server.h" .
	ln app app.unstripped && ln app work
	mkdir build symbols && ln -s "$BUILD/examples" build/examples
	sed -n '/^```c$/,/^```$/ { /^```/!p }' "$TOP/docs/classifiers.md" >pool.bpf.c
	CPATH=$TOP/include documented classifiers.md '^clang '
	documented values.md '^cc '
	start_target ./app
	choose . "$FOR_POSTGRES|$FOR_GO|$FOR_PINS|$FOR_RECORDINGS|usdt:python|py\.html|PID.*usdt:mysql"
	try_all "$TARGET"
	expect_no_failures
}

#!/usr/bin/env bats
# The first rule, on packaged programs: with --span on every function that draws no warning, each does what it does untraced.
# bats file_tags=host

load helpers

# Each call takes a single step or two, whose cost differs tenfold between machines.
# shellcheck disable=SC2034 # bats reads it
BATS_TEST_TIMEOUT=300
WORK=$TOP/tests/fixtures/unharmed

# A tail call can lead into any library, so those are private copies too. The loader finds them by LD_LIBRARY_PATH.
copy_with_libraries() {
	local libraries
	mapfile -t libraries < <(ldd "$1" | awk '$2 == "=>" { print $3 }')
	mkdir -p lib
	cp "${libraries[@]}" lib
	share_with_nobody "$1"
	export LD_LIBRARY_PATH=$T/lib
}

# choose_functions FILE MOST COMMAND...: sets $options to trace all of the file's functions but those that are warned of
# or refused, which may be MOST in a hundred.
choose_functions() {
	local glob="uprobe:$1:*" warned all left
	exits 0 sdttrace -v --dry-run --span -c "$glob" -- "${@:3}"
	mapfile -t warned < <(grep -oP '\S+(?= needs a kernel return probe)' err)
	all=$(sdttrace -l "$glob" | wc -l)
	left=$((${#warned[@]} + $(grep -c 'skipped: cannot trace the return' err || true)))
	((all > 100 && left * 100 <= all * $2)) || fail "$left of $all functions have no safe return"
	options=(--span -c --max-spans 65536 "$glob" "${warned[@]/#/--exclude=uprobe:}")
}

# expect_unharmed FILE MOST LEAST COMMAND...: at least LEAST of the file's functions run.
expect_unharmed() {
	"${@:4}" </dev/null >untraced 2>&1
	expect_text untraced 'all done'
	choose_functions "$1" "$2" "${@:4}"
	trace_command sdttrace "${options[@]}" -- "${@:4}"
	cmp untraced target
	expect_traced "$3"
}

expect_traced() {
	local ran
	expect_no_text err 'needs a kernel return probe'
	ran=$(records row count | grep -cvx '0\|null')
	((ran >= $1)) || fail "only $ran functions ran"
}

@test "Python, with exceptions, generators, threads and signals" {
	copy_with_libraries /usr/bin/python3
	expect_unharmed "$T/python3" 11 $((X86 ? 500 : 350)) "$T/python3" -I -S "$WORK/work.py"
}

# bats test_tags=x86
@test "Ruby, whose fibers switch stacks" {
	copy_with_libraries /usr/bin/ruby
	expect_unharmed "$T"/lib/libruby-* 10 300 "$T/ruby" --disable=all "$WORK/work.rb"
}

# bats test_tags=x86
@test "LuaJIT, whose errors unwind through C" {
	copy_with_libraries /usr/bin/luajit
	expect_unharmed "$T/luajit" 10 40 "$T/luajit" "$WORK/work.lua"
}

# bats test_tags=x86
@test "the C library, under LuaJIT" {
	copy_with_libraries /usr/bin/luajit
	expect_unharmed "$T/lib/libc.so.6" 4 60 "$T/luajit" "$WORK/work.lua"
}

@test "PostgreSQL, with errors that longjmp" {
	copy_with_libraries "$POSTGRES_BIN/postgres"
	start_postgres
	"$POSTGRES_BIN/psql" -XAtq <"$WORK/work.sql" >untraced 2>&1
	expect_text untraced 'division by zero' 'all done'
	choose_functions "$POSTGRES" 7 "$POSTGRES"
	start_tracer sdttrace -p "$POSTMASTER" --format json "${options[@]}"
	"$POSTGRES_BIN/psql" -XAtq <"$WORK/work.sql" >traced 2>&1
	stop_tracer
	cmp untraced traced
	expect_no_text target 'terminated by signal'
	expect_traced 1000
}

# bats test_tags=x86
@test "Python's debug build is refused the markers that would abort it, and a companion's semaphore is told of" {
	needs python_calls
	cp /usr/bin/python3d .
	for marker in function__entry function__return line; do
		exits 2 sdttrace -c "usdt:python:$marker" -- ./python3d -I -S -c 'print("ran")'
		expect_refusal "python:$marker would abort"
		expect_no_text out ran
	done
	trace_command sdttrace -c usdt:python:gc__start -- ./python3d -I -S -c 'import gc; gc.collect()'
	trace_command sdttrace -c usdt:python:function__entry -- "$FX/python3" -I -S -c pass
	expect_text err 'Also raising the semaphore of python:line'
}

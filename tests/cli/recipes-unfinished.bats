#!/usr/bin/env bats
# The recipes for leaks, and for statements that fail or hang.
# bats file_tags=host

load helpers
# shellcheck source=recipes.bash
source "$BATS_TEST_DIRNAME/recipes.bash"

# expect_leaks RECIPE 'CALLER COUNT BYTES'...: those of the fixture's own functions.
expect_leaks() {
	results_of "$1"
	expect_same_lines "$(records row count sum key | sed -nE 's/^([0-9]+ [0-9]+) .*\b((leak|keep|churn)_?[a-z_]+)\b.*/\2 \1/p')" \
		"$(printf '%s\n' "${@:2}")"
	expect_records summary 'lost unreported stacks_lost' '0 0 0'
}

@test "the blocks that a program leaks through Debian's libc are shown by stack" {
	mkdir lib && cp "$(ldd "$BUILD/fixtures/spans/leak" | awk '$1 == "libc.so.6" { print $3 }')" lib
	start_target env "LD_LIBRARY_PATH=$T/lib" "$BUILD/fixtures/spans/leak" 50
	for function in malloc calloc realloc; do
		start_recipe "$function" "$TARGET" "uretprobe:libc:$function .*--unfinished"
	done
	release_target
	wait_for_text target LEAKED "$TARGET"
	stop_recipes
	expect_leaks malloc 'leak_cache 50 50000' 'keep_table 1 1048576'
	expect_leaks calloc 'leak_zeroed 1 330'
	expect_leaks realloc 'leak_grown 1 9000'
}

is_blocked() {
	[ -n "$(sql "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'")" ]
}

@test "a statement that timed out and one that waits for a lock are shown, with their durations" {
	start_postgres -c max_prepared_transactions=1
	sql 'CREATE TABLE t AS SELECT 1' "BEGIN; DELETE FROM t; PREPARE TRANSACTION 'holder'"
	start_recipe only "$POSTMASTER" 'query__start --unfinished only'
	start_recipe slowest "$POSTMASTER" PortalErrorCleanup
	start_recipe prepared "$POSTMASTER" 'PortalRun .* --unfinished'
	in_background "$POSTGRES_BIN/psql" -Xc 'DELETE FROM t' >/dev/null 2>&1
	wait_until is_blocked
	before=${EPOCHREALTIME/[.,]/}
	sql 'SET statement_timeout = 300' 'SELECT pg_sleep(60)' '\! sleep 0.5' 'SELECT 1' >/dev/null 2>errors
	longest_ns=$(((${EPOCHREALTIME/[.,]/} - before - 500000) * 1000))
	stop_recipes
	expect_text errors 'statement timeout'
	results_of only
	expect_records event 'values.query unfinished' 'SELECT pg_sleep(60) true' 'DELETE FROM t true'
	for recipe in slowest prepared; do
		results_of "$recipe"
		records event duration_ns unfinished values >found
		expect_match found '^[0-9]+ true DELETE FROM t'
		read -r duration _ < <(grep -F 'absent SELECT pg_sleep(60)' found)
		((duration >= 290000000 && duration <= longest_ns)) || fail "$recipe gave $duration ns"
	done
}

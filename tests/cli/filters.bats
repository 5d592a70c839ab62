#!/usr/bin/env bats
# The filter, as BPF runs it.

load helpers

QUERIES=$BUILD/fixtures/queries

# agrees_with_reference SEED...
agrees_with_reference() {
	local seed expression
	for seed; do
		expression=$("$QUERIES/filters" "$seed" expression)
		echo "seed $seed: $expression"
		trace_command sdttrace usdt:filter:hit --print arg0 -f "$expression" -- "$QUERIES/filters" "$seed"
		expect_truth values
	done
}

@test "random expressions of 64 and 32 comparisons pass the hits that a plain evaluator does" {
	agrees_with_reference 0 1
}

# bats test_tags=host
@test "so do many more, of every size" {
	agrees_with_reference $(seq 2 "${FILTER_SEEDS:-25}")
}

@test "the thread's own values, its state, a return value and a duration can be compared" {
	start_target "$QUERIES/callers"
	trace_target sdttrace uprobe:leaf --span --mark weight@uprobe:middle --print retval,state -f \
		"comm ~ 'call*' && uid == 0 && pid != $TARGET && tid == pid && cpu < $(nproc --all) &&
		duration > 0 && duration < 100s && (retval == 1 || state == '7')"
	expect_records event values.state 10 7 7
	expect_records summary 'events lost unfinished' '3 0 0'
}

# bats test_tags=host
@test "a glob sees the whole of a long string, and a cut string equals nothing" {
	long=$(printf 'x%.0s' {1..5000})
	start_postgres
	start_tracer sdttrace -p "$POSTMASTER" --format json usdt:postgresql:query__start --strlen 8192 -c \
		-f 'query ~ "*x*needle*"'
	sql "SELECT '${long}needle'" "SELECT '${long}needl'" "SELECT '$long${long}needle'" >/dev/null
	stop_tracer
	expect_counts 'postgresql:query__start 1'
	start_tracer sdttrace -p "$POSTMASTER" --format json usdt:postgresql:query__start --strlen 8 -c \
		-f 'query == "SELECT 1"'
	sql 'SELECT 1' 'SELECT 12' >/dev/null
	stop_tracer
	expect_counts 'postgresql:query__start 1'
}

# bats test_tags=host
@test "rejected hits take no room in the ring, even when nothing reads it" {
	start_target "$QUERIES/tallies" keys 20000
	start_tracer sdttrace -p "$TARGET" --format json usdt:tally:hit --buffer 64K --print arg0 -f 'arg0 == 19999'
	finish_unread
	expect_records event values 19999
	expect_records summary 'events lost' '1 0'
}

# bats test_tags=host
@test "a wrong expression is shown with a caret, and one past a limit is refused" {
	refuses() {
		exits 2 sdttrace usdt:tally:hit -f "$1" -- "$QUERIES/tallies"
		expect_refusal "${@:2}"
	}
	refuses 'arg0 > 1 && && pid' $'arg0 > 1 && && pid\n              ^'
	refuses 'comm < 3' $'comm < 3\n       ^' 'comm is text'
	refuses 'arg0 ~ "a*"' 'str(arg0)'
	refuses 'pid && nosuch == 1' $'pid && nosuch == 1\n         ^'
	refuses 'duration > 1ms' --span
	refuses "$(printf 'arg0 == %d || ' {1..64})pid" 64
	refuses "$(printf '(%.0s' {1..5000})pid" 64
	trace_command sdttrace usdt:tally:hit -c -f "$(printf '!(%.0s' {1..32})arg0 < 3$(printf ')%.0s' {1..32})" \
		-- "$QUERIES/tallies" keys 10
	expect_counts 'tally:hit 4'
}

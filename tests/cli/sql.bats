#!/usr/bin/env bats
# sql(): statements by their shape. tests/fixtures/languages/statements.c prints the shape that each must have.

load helpers

LANGUAGES=$BUILD/fixtures/languages

# expect_shapes VALUE MODE...
expect_shapes() {
	trace_command sdttrace {any,postgresql,mysql}:sql --print "$1" --strlen 4096 -- "$LANGUAGES/statements" "${@:2}"
	expect_truth 'probe values'
}

@test "hard statements get their shapes" {
	expect_shapes 'sql(arg0)' examples
}

# bats test_tags=host
@test "random statements of each dialect get their shapes" {
	expect_shapes 'sql(arg0)' random 1
	expect_shapes 'sql(arg0,arg1)' random 2
	expect_shapes 'sql(str(arg0,arg1))' random 3
}

# bats test_tags=host
@test "long statements, and those that end with their mapping" {
	trace_command sdttrace any:sql --print 'shape=sql(arg0,arg1)' --strlen 32 -- "$LANGUAGES/statements" edges
	expect_truth 'probe values'
	expect_equal "$(records event truncated | xargs)" 'absent absent shape shape absent absent absent absent'
}

# bats test_tags=host
@test "a million different literals make one row" {
	trace_command sdttrace any:sql --by 'sql(arg0)' --max-keys 2 -- "$LANGUAGES/statements" many 1000000
	expect_records row 'count key' '1000000 UPDATE accounts SET balance = balance + ? WHERE id = ?'
}

@test "a sample takes the shape of a global" {
	start_target "$LANGUAGES/requests" spin
	release_target
	wait_until eval "exits 0 stateprof -p $TARGET --by 'query=sql(current_statement)' -n 20 --format json && has_text out SELECT"
	expect_equal "$(records row key.query | grep -v null | sort -u)" 'SELECT a FROM t WHERE id IN (?)'
}

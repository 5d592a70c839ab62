#!/usr/bin/env bats
# --start, --stop and --within. The places are those of tests/fixtures/queries/gates.c.

load helpers

GATES=$BUILD/fixtures/queries/gates
BEFORE=0 OPEN=1 OTHER_THREAD=2 OTHER_PROCESS=3 OPEN_AGAIN=5
RECURSING=6 UNWINDING=7 BESIDE_CALL=8 BEFORE_JUMP=9 CALLED_AGAIN=11
WITHIN=("$RECURSING 70" "$UNWINDING 69" "$BEFORE_JUMP 1" "$CALLED_AGAIN 1")

@test "a gate is its thread's own, and a glob does not count it" {
	trace_command sdttrace 'usdt:gate:*' --by arg0 --start usdt:gate:open --stop usdt:gate:shut -- "$GATES"
	expect_records row 'probe key count' "gate:hit $OPEN 1" "gate:hit $OPEN_AGAIN 1"
}

@test "markers gate system calls, for the whole process" {
	trace_command functrace --ip sys_close --by fd --start usdt:gate:open --stop usdt:gate:shut --gate process -- "$GATES"
	expect_records row 'key count' "100$OPEN 1" "100$OTHER_THREAD 1" "100$OPEN_AGAIN 1"
}

@test "system calls gate markers, for every process" {
	trace_command sdttrace usdt:gate:hit --by arg0 --start fentry:sys_getpgid --stop fentry:sys_getsid --gate global \
		-- "$GATES"
	expect_records row 'key count' "$OPEN 1" "$OTHER_THREAD 1" "$OTHER_PROCESS 1" "$OPEN_AGAIN 1"
}

@test "--within holds through deep recursion, and ends at a longjmp" {
	trace_command sdttrace usdt:gate:hit --by arg0 --within uprobe:enclose -- "$GATES"
	expect_records row 'key count' "${WITHIN[@]}"
}

# bats test_tags=host
@test "--within can cover the process, and can use return instructions" {
	trace_command sdttrace usdt:gate:hit --by arg0 --within uprobe:enclose --gate process --returns instructions -- "$GATES"
	expect_records row 'key count' "${WITHIN[@]}" "$BESIDE_CALL 1"
}

# bats test_tags=host
@test "a gate with only a stop starts open, and a gate alone is not a trace" {
	trace_command sdttrace usdt:gate:hit --by arg0 --stop usdt:gate:shut --gate global -- "$GATES"
	expect_records row 'key count' "$BEFORE 1"
	exits 2 sdttrace usdt:gate:open -c --start usdt:gate:open -- "$GATES"
	expect_refusal 'is a gate'
}

# bats test_tags=host
@test "PostgreSQL's system calls are counted only while a query runs" {
	start_postgres
	start_tracer functrace -p "$POSTMASTER" --format json --ip 'sys_*' -c \
		--start usdt:postgresql:query__start --stop usdt:postgresql:query__done
	sql 'SELECT pg_reload_conf()' 'SELECT pg_reload_conf(), pg_reload_conf()' >/dev/null
	stop_tracer
	records row probe count >counts
	# Each reload is one signal. A backend reads its next statement, and the postmaster accepts, outside any query.
	expect_text counts $'\nsys_kill 3\n' $'\nsys_recvfrom 0\n' $'\nsys_accept 0\n'
}

#!/usr/bin/env bats
# PostgreSQL's recipes, against the figures of the server and of pgbench.
# bats file_tags=host

load helpers
# shellcheck source=recipes.bash
source "$BATS_TEST_DIRNAME/recipes.bash"

# bench OPTION...: runs script.sql. Sets $PROCESSED.
bench() {
	"$POSTGRES_BIN/pgbench" --no-vacuum -f script.sql "$@" >bench 2>&1
	PROCESSED=$(sed -nE 's/.*actually processed: ([0-9]+).*/\1/p' bench)
}

start_prepared_recipes() {
	start_recipe all "$POSTMASTER" 'PortalRun .* -i 10s'
	start_recipe each "$POSTMASTER" 'PortalRun .* --by state'
}

@test "each statement, the slowest, and the slow log" {
	start_postgres -c log_statement=all -c log_line_prefix=
	start_recipe each "$POSTMASTER" 'postgresql:query__start$'
	start_recipe slowest "$POSTMASTER" 'postgresql:query__start --slowest'
	start_recipe slow "$POSTMASTER" 'postgresql:query__start --span'
	sql 'SELECT '{1..12} 'SELECT pg_sleep(0.2)' >/dev/null
	stop_recipes
	results_of each
	expect_equal "$(records event values)" "$(said 'LOG:  statement:')"
	results_of slowest
	expect_records summary events "$(said 'LOG:  statement:' | wc -l)"
	expect_equal "$(records event values | wc -l)" 10
	expect_text out pg_sleep
	results_of slow
	expect_text out pg_sleep
	expect_equal "$(jq -s '[.[] | select(.type == "event") | .duration_ns] | min > 100e6 and max >= 200e6' out)" true
}

@test "prepared statements are counted once, in every protocol and in pipelines, as pg_stat_statements counts them" {
	start_postgres -c shared_preload_libraries=pg_stat_statements
	sql 'CREATE EXTENSION pg_stat_statements' 'CREATE TABLE t AS SELECT 0 AS n'
	local statements=('UPDATE t SET n = n' 'INSERT INTO t SELECT n FROM t WHERE n < n' 'DELETE FROM t WHERE n > n' 'TABLE t')
	start_prepared_recipes
	printf '%s;\n' "${statements[@]}" >script.sql
	bench -M prepared -c 2 -t 25
	bench -M extended -t 10
	bench -M simple -t 10
	printf '%s\n' '\startpipeline' "${statements[@]/%/;}" '\endpipeline' >script.sql
	bench -M prepared -t 10
	stop_recipes
	sql "SELECT query || ' ' || calls FROM pg_stat_statements WHERE query NOT LIKE 'CREATE%'" >truth
	results_of each
	expect_same_lines "$(records row key count | tr -d ';')" "$(<truth)"
	results_of all
	expect_records total count "$(awk '{ sum += $NF } END { print sum }' truth)"
	expect_records summary 'lost unfinished' '0 0'
}

@test "a prepared statement's time includes its commit, and not the client's pauses" {
	start_postgres
	sql 'CREATE TABLE t AS SELECT 0 AS n' \
		"CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.05); RETURN NULL; END'" \
		'CREATE CONSTRAINT TRIGGER at_commit AFTER UPDATE ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION nap()'
	start_prepared_recipes
	printf '%s\n' 'UPDATE t SET n = n + 1;' '\sleep 50 ms' >script.sql
	bench -M prepared -t 5 --log --log-prefix=latencies
	stop_recipes
	results_of all
	local count least most longest_us
	read -r count least most <<<"$(records total count hist.min hist.max)"
	longest_us=$(cut -d ' ' -f 3 latencies.* | sort -n | tail -n 1)
	expect_equal "$count" "$PROCESSED"
	((least >= 50000000 && most <= (longest_us - 50000) * 1000)) || fail "$least to $most ns; pgbench saw $longest_us us"
}

@test "failed statements are counted, and those that share a span are unfinished" {
	start_postgres
	start_recipe all "$POSTMASTER" 'PortalRun .* -i 10s'
	sql 'SELECT 1 / (random() * 0)::int' 'SELECT 1; SELECT 2; SELECT 3' 'PREPARE p AS SELECT 4' 'EXECUTE p' >/dev/null 2>&1
	stop_recipes
	results_of all
	expect_records summary 'events unfinished' '4 3'
}

@test "every marker's arguments have names" {
	expect_all_named "$POSTGRES_BIN/postgres"
}

@test "buffer reads and a statement's system calls are those that EXPLAIN reports" {
	start_postgres -c max_parallel_workers_per_gather=0
	local scan='EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT count(*) FROM big' node hits reads
	sql "CREATE TABLE big AS SELECT repeat('x', 1000) FROM generate_series(1, 12000)" 'VACUUM FREEZE big' "$scan" >/dev/null
	node=$(sql "SELECT pg_relation_filenode('big')")
	start_recipe buffers "$POSTMASTER" buffer__read__done
	start_recipe calls "$POSTMASTER" "'sys_\*' -c --start"
	sql "$scan" >plan
	stop_recipes
	read -r hits reads < <(jq -r '.[0].Plan | "\(.["Shared Hit Blocks"]) \(.["Shared Read Blocks"])"' plan)
	((reads > 0))
	results_of buffers
	expect_equal "$(total_of ".key.relation == $node and .key.found == 1" count)" "$hits"
	expect_equal "$(total_of ".key.relation == $node and .key.found == 0" count)" "$reads"
	results_of calls
	# From version 17, one call reads several blocks.
	[[ $POSTGRES_BIN != */1[56]/bin ]] || expect_equal "$(total_of '.probe == "sys_pread64"' count)" \
		"$((reads + $(jq '.[0].Planning["Shared Read Blocks"]' plan)))"
	expect_equal "$(total_of '.probe == "sys_recvfrom"' count)" 0
}

waits_for_wal() {
	[ -n "$(sql "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'LWLock' AND wait_event = 'WALWrite'")" ]
}

@test "a lock that pg_stat_activity shows a wait for has its row" {
	# The leader of a group commit sleeps while it holds the lock.
	start_postgres -c fsync=on -c commit_delay=100000 -c commit_siblings=0
	sql 'CREATE TABLE t (n int)'
	start_recipe waits "$POSTMASTER" lwlock__wait__start
	echo 'INSERT INTO t VALUES (1);' >script.sql
	in_background "$POSTGRES_BIN/pgbench" --no-vacuum -f script.sql -c 3 -T 600 >bench 2>&1
	local clients=$!
	wait_until waits_for_wal
	kill "$clients"
	await "$clients" any
	sql CHECKPOINT
	stop_recipes
	results_of waits
	(($(total_of '.key.tranche == "WALWrite"' sum) > 0))
}

# bats test_tags=x86
@test "the profiles have the executor's CPU time, and the time of a wait under its event" {
	start_postgres -c log_executor_stats=on
	start_recipe phases "$POSTMASTER" 'phases postgresql'
	start_recipe waits "$POSTMASTER" "app postgresql"
	sql 'SELECT count(*) FROM (SELECT generate_series(1, 20000000)) AS numbers' 'SELECT pg_sleep(1)' >/dev/null
	stop_recipes
	results_of phases
	expect_about "$(total_of '.key.state | test("execute")' time_ns)" \
		"$(awk '/ s user, .* elapsed/ { sum += $2 + $5 } END { printf "%.0f", sum * 1e9 }' target)"
	results_of waits
	(($(total_of '.key.wait == "Timeout:PgSleep" and .key.query == "SELECT pg_sleep(?)"' off_cpu_ns) >= 600000000))
}

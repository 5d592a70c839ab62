#!/usr/bin/env bats
# The recipes on the PostgreSQL and the Python of a later Debian. Their packages are unpacked once in the cache, and run
# in a mount namespace where that tree is /usr. SUITE=sid POSTGRES_VERSION=18 tries a later one still.
# bats file_tags=host

load ../cli/helpers
# shellcheck source=../cli/recipes.bash
TOP=${BATS_TEST_DIRNAME%/tests/*} && source "$TOP/tests/cli/recipes.bash"

SUITE=${SUITE:-trixie} POSTGRES_VERSION=${POSTGRES_VERSION:-17}
# common_setup points the cache at the test's own folder.
export RELEASES=${RELEASES:-${XDG_CACHE_HOME:-$HOME/.cache}/probekit-releases/$SUITE}
NEWER_BIN=/usr/lib/postgresql/$POSTGRES_VERSION/bin
# shellcheck disable=SC2016
NEWER=(unshare --mount sh -c 'mount --bind "$0/usr" /usr && exec "$@"' "$RELEASES")

setup_file() {
	[ ! -d "$RELEASES" ] || return 0
	# shellcheck source=../vm/debian.bash
	source "$TOP/tests/vm/debian.bash"
	use_suites "$BATS_FILE_TMPDIR" amd64 "$SUITE"
	unpack_with_dependencies "$RELEASES.new" "postgresql-$POSTGRES_VERSION" python3 util-linux dash
	mv "$RELEASES.new" "$RELEASES"
}

start_newer_postgres() {
	share_with_nobody /etc/hostname
	"${NEWER[@]}" "${AS_NOBODY[@]}" "$NEWER_BIN/initdb" -D data -U postgres -A trust --no-locale --no-sync >/dev/null
	export PGHOST=$T PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
	in_background "${NEWER[@]}" "${AS_NOBODY[@]}" "$NEWER_BIN/postgres" -D "$T/data" -k "$T" -c listen_addresses= \
		-c autovacuum=off -c fsync=off -c jit=off -c shared_buffers=8MB "$@" </dev/null >target 2>&1
	POSTMASTER=$!
	wait_for_text target 'ready to accept connections' "$POSTMASTER"
}

@test "every marker's arguments have names" {
	expect_all_named "$RELEASES$NEWER_BIN/postgres"
	expect_all_named "$(realpath "$RELEASES/usr/bin/python3")"
}

@test "prepared statements are those that pgbench ran" {
	start_newer_postgres
	sql 'CREATE TABLE t AS SELECT 0 AS n'
	start_recipe all "$POSTMASTER" 'PortalRun .* -i 10s'
	"$POSTGRES_BIN/pgbench" --no-vacuum -M prepared -c 2 -t 50 -f - <<<'UPDATE t SET n = n + 1' >bench
	stop_recipes
	results_of all
	expect_records summary 'events unfinished' "$(sql 'TABLE t') 0"
}

@test "buffer reads are those that EXPLAIN reports" {
	start_newer_postgres -c max_parallel_workers_per_gather=0
	local scan='EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT count(*) FROM big' node
	sql "CREATE TABLE big AS SELECT repeat('x', 1000) FROM generate_series(1, 12000)" 'VACUUM FREEZE big' "$scan" >/dev/null
	node=$(sql "SELECT pg_relation_filenode('big')")
	start_recipe buffers "$POSTMASTER" buffer__read__done
	sql "$scan" >plan
	stop_recipes
	results_of buffers
	expect_equal "$(total_of ".key.relation == $node and .key.found == 1" count) $(total_of ".key.relation == $node and .key.found == 0" count)" \
		"$(jq -r '.[0].Plan | "\(.["Shared Hit Blocks"]) \(.["Shared Read Blocks"])"' plan)"
}

@test "Python has no function markers and the error says why, but collections and imports are right" {
	start_target "${NEWER[@]}" /usr/bin/python3 -I -S "$TOP/tests/fixtures/recipes/workload.py"
	exits 2 sdttrace -p "$TARGET" usdt:python:function__entry --by file,function
	expect_refusal 'Python 3.12 removed'
	start_recipe gc "$TARGET" 'gc__start --latency'
	start_recipe imports "$TARGET" import__find__load__start
	release_target
	await "$TARGET"
	stop_recipes
	results_of gc
	expect_same_lines "$(records row key count)" "$(said COLLECTIONS)"
	results_of imports
	expect_same_lines "$(records event values.module)" "$(said IMPORTED)"
}

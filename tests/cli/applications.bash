# What the tests of --app postgresql share, on any version. The server is running, and `sql` reaches it.

# open_session NAME STATEMENT...: sends them, and leaves the session open.
open_session() {
	local input
	mkfifo "$1.in"
	PGAPPNAME=$1 in_background "$POSTGRES_BIN/psql" -XAtq -f "$1.in" >"$1.out" 2>&1
	exec {input}>"$1.in"
	printf '%s;\n' "${@:2}" >&"$input"
}

is_waiting() {
	[ "$(sql "SELECT wait_event FROM pg_stat_activity WHERE application_name = '$1' AND state ~ '$3'")" = "$2" ]
}

# One session holds a row, one waits for it, one sleeps and one is idle.
block_a_row() {
	sql 'CREATE TABLE stock AS SELECT 1 AS id, 0 AS sold'
	open_session holder BEGIN 'UPDATE stock SET sold = 1'
	wait_until is_waiting holder ClientRead 'in transaction'
	open_session waiter 'UPDATE stock SET sold = 42 /* blocked */ WHERE id = 1'
	open_session sleeper 'SELECT pg_sleep(1000)'
	open_session idler "SELECT 'done'"
	wait_until is_waiting waiter transactionid active
	wait_until is_waiting sleeper PgSleep active
	wait_until is_waiting idler ClientRead idle
}

expect_blocked_row_by_name() {
	exits 0 stateprof -p "$POSTMASTER" --app postgresql -d 1s --format json
	expect_no_text err 'Note:'
	expect_same_lines "$(jq -r 'select(.type == "row" and .off_cpu_ns > 3e8) | "\(.key.wait) \(.key.query)"' out)" \
		$'Lock:transactionid UPDATE stock SET sold = ? WHERE id = ?;\nTimeout:PgSleep SELECT pg_sleep(?);'
}

expect_sessions_as_the_server_shows_them() {
	exits 0 stateprof -p "$POSTMASTER" --app postgresql --idle -d 1s --format json -f 'backend == "client backend"' \
		--by pid,backend,database,user,session,wait,database_id
	expect_same_lines "$(jq -r 'select(.type == "row" and .off_cpu_ns > 3e8) | [.key[]] | join("|")' out)" \
		"$(sql "SELECT pid, backend_type, datname, usename, state, wait_event_type || ':' || wait_event, datid
			FROM pg_stat_activity WHERE application_name IN ('holder', 'waiter', 'sleeper', 'idler')")"
}

# expect_names_of BINARY: the application file has each name that the server itself gives, under the same number.
expect_names_of() {
	local kind filter
	(ulimit -c 0 && LD_PRELOAD=$BUILD/fixtures/applications/postgres_names.so "$1") >names 2>/dev/null
	(($(wc -l <names) > 200)) || fail 'the server gave too few names'
	for kind in wait backend; do
		filter=$(sed -n "s/^$kind //p" names)
		expect_equal "$(comm -13 <("$BUILD/fixtures/applications/list-names" "$1" "$kind" | sort) <(sort <<<"$filter"))" ''
	done
}

#!/usr/bin/env bats
# --app, against what the servers themselves report.
# bats file_tags=host

load helpers
load applications
load wall

SHIFTS=$BUILD/fixtures/wall/shifts

@test "PostgreSQL's waits and statements have names, and idle sessions are left out" {
	start_postgres
	block_a_row
	expect_blocked_row_by_name
	expect_sessions_as_the_server_shows_them
	exits 0 stateprof -p "$POSTMASTER" --app postgresql -d 300ms -f 'wait == "Lock:transactionid"'
	expect_match out '^wait +query +share.*'$'\n''Lock:transactionid +"UPDATE stock.* 100.0%'
}

@test "every name is the server's own" {
	expect_names_of "$POSTGRES_BIN/postgres"
}

# bats test_tags=x86
@test "shares by wait event are those from polling pg_stat_activity, with prepared statements" {
	start_postgres
	"$POSTGRES_BIN/pgbench" -iq 2>/dev/null
	block_a_row
	open_session second 'UPDATE stock SET sold = 43'
	wait_until is_waiting second tuple active
	in_background "$POSTGRES_BIN/pgbench" -n -M prepared -c 2 -R 100 -T 1000 >/dev/null 2>&1
	start_tracer stateprof -p "$POSTMASTER" --app postgresql -F 997 --format json -f 'query !~ "DO *"'
	sql 'CREATE TEMP TABLE seen (wait text)' "DO \$\$ BEGIN FOR i IN 1..400 LOOP
			PERFORM pg_stat_clear_snapshot(), pg_sleep(0.005);
			INSERT INTO seen SELECT coalesce(wait_event_type || ':' || wait_event, 'CPU') FROM pg_stat_activity
				WHERE state = 'active' AND pid <> pg_backend_pid();
		END LOOP; END \$\$" "SELECT 'TRUTH ' || wait || ' ' || count(*) FROM seen GROUP BY wait" >polled
	stop_tracer
	mv polled target
	expect_shares key.wait 3
	expect_text out '"UPDATE pgbench_accounts SET abalance = abalance + ? WHERE aid = ?;"'
}

# bats test_tags=x86
@test "a lock is found afterwards from the recording alone, in a table and in the page" {
	start_postgres
	start_tracer stateprof -p "$POSTMASTER" --app postgresql --record pg.db
	sql 'SELECT pg_sleep(2.5)' >/dev/null
	block_a_row
	sql 'SELECT pg_sleep(2)' >/dev/null
	stop_tracer
	stop_postgres
	exits 0 tracereport pg.db -f 'wait ~ "Lock:*"' --by query --format json
	expect_records row key.query 'UPDATE stock SET sold = ? WHERE id = ?;'
	exits 0 tracereport pg.db --format html -o pg.html
	"$TOP/tests/unit/page-in-browser" "$TOP/tests/fixtures/applications/find_lock.js" <pg.html >out
	expect_equal "$(<out)" "$(printf '%s\n' 'cpu-clock in process N (postgres), N-N-N N:N:N' 'Active threads' 'early: false 0' \
		'late: true true' 'clicked: Lock:transactionid' 'UPDATE stock SET sold = ? WHERE id = ?; 100.0%' 'stack: true 0' \
		'back: false 0')"
}

# bats test_tags=x86
@test "the page of a live trace words a sum, and shows what was lost" {
	start_target "$SHIFTS" stall
	start_tracer sdttrace -p "$TARGET" uprobe:stall --by stack --sum 4096 --format html \
		uprobe:brief -f 'ip == stall || *(int *)8 == 1'
	finish
	echo 'seen.push(totals(), all("path").length, document.getElementById("losses").textContent);' >look.js
	"$TOP/tests/unit/page-in-browser" look.js <out >seen
	expect_match seen $'^4096 adds up to 4,096 in 1 hit\n1\nundecided: 50 '
}

@test "a version that is not known gets the class and the number" {
	share_with_nobody "$POSTGRES_BIN/postgres"
	mkdir other
	sed 's/(PostgreSQL) 1[5-8]\./(PostgreSQL) 99./' postgres >other/postgres
	chmod a+rx other other/postgres
	POSTGRES_BIN=$T/other start_postgres
	block_a_row
	exits 0 stateprof -p "$POSTMASTER" --app postgresql -d 1s --format json
	expect_text err 'not PostgreSQL 15 to 18'
	expect_same_lines "$(jq -r 'select(.type == "row" and .off_cpu_ns > 3e8) | "\(.key.wait) \(.key.query)"' out)" \
		$'Lock:5 UPDATE stock SET sold = ? WHERE id = ?;\nTimeout:2 SELECT pg_sleep(?);'
}

@test "sdttrace gets the names of lock types and modes, and the application's values" {
	start_postgres
	start_tracer sdttrace -p "$POSTMASTER" --app postgresql usdt:postgresql:lock__wait__start --format json \
		--print lock_type,mode,query,database
	block_a_row
	stop_tracer
	expect_records event 'values.lock_type values.mode values.query values.database' \
		"$(sql "SELECT locktype || ' ' || mode FROM pg_locks WHERE NOT granted") UPDATE stock SET sold = ? WHERE id = ?; postgres"
}

@test "stateprof suggests --app, which finds the one server by itself" {
	start_postgres
	exits 0 stateprof -p "$POSTMASTER" -d 1ms
	expect_text err 'add --app postgresql'
	# The application names only this test's copy, as the machine may run other servers.
	cp "$SHIFTS" "shifts-$$"
	printf 'probekit-application 1\nprogram shifts-%s\n' $$ >own.app
	exits 2 stateprof --app own.app
	expect_refusal 'no server of own.app is running'
	start_target "./shifts-$$" stall
	exits 0 stateprof --app own.app --watch shift -d 1ms
	expect_text err "in process $TARGET "
	first=$TARGET
	start_target "./shifts-$$" stall
	exits 2 stateprof --app own.app
	expect_refusal '2 servers' "-p $first" "-p $TARGET"
}

@test "--app mysql uses the markers where they exist" {
	start_target "$FX/mysql"
	trace_target sdttrace --app mysql usdt:mysql:update__row__done --by query,database,user,busy
	expect_records row 'key.query key.database key.user key.busy count' \
		"UPDATE stock SET sold = ? WHERE id <= ? shop clerk 1 $(grep -c row__done target)"
	exits 2 stateprof --app mysql -- "$SHIFTS"
	expect_refusal 'does not suit' 'neither the mysql markers'
}

# bats test_tags=x86
@test "--app mysql on a stock MariaDB names a statement that waits for a row, as the server does" {
	local client=(mariadb --no-defaults --socket "$T/socket" -N) holder
	share_with_nobody /usr/sbin/mariadbd
	mkdir -m 777 data
	in_background "${AS_NOBODY[@]}" ./mariadbd --no-defaults --datadir "$T/data" --socket "$T/socket" --skip-networking \
		--skip-grant-tables --innodb-log-file-size 4M --innodb-buffer-pool-size 8M </dev/null >target 2>&1
	server=$!
	wait_for_text target 'ready for connections' "$server"
	"${client[@]}" -e 'CREATE DATABASE shop; CREATE TABLE shop.stock (sold int); INSERT INTO shop.stock VALUES (0)'
	mkfifo holding
	exec {holder}<>holding
	in_background "${client[@]}" --unbuffered <holding >held
	echo "BEGIN; UPDATE shop.stock SET sold = 1; SELECT 'held';" >&"$holder"
	wait_for_text held held "$server"
	start_tracer stateprof -p "$server" --app mysql -F 199 --format json
	"${client[@]}" -e 'DO SLEEP(0.5); SET innodb_lock_wait_timeout = 1; UPDATE shop.stock SET sold = 42' 2>refusal || true
	expect_text refusal 'Lock wait timeout'
	stop_tracer
	expect_same_lines "$(jq -r 'select(.type == "row" and .off_cpu_ns > 3e8) | "\(.key.wait) \(.key.query)"' out)" \
		$'Sleep DO SLEEP(?)\nRowLock UPDATE shop.stock SET sold = ?'
	seen=$(jq 'select(.key.wait == "RowLock") | .off_cpu_ns / 1e6 | floor' out)
	read -r _ waited < <("${client[@]}" -e "SHOW STATUS LIKE 'Innodb_row_lock_time'")
	((seen * 10 >= waited * 9 && seen * 10 <= waited * 11)) || fail "it waited $seen ms, not $waited"
}

@test "a user's own file, as an editor on Windows saves it" {
	{
		printf '\xef\xbb\xbf'
		printf '%s\r\n' '# Ours.' 'probekit-application 1' 'by doing,step' 'idle step == begun' 'value step = shift' \
			'names step 0 = begun, working,' '    napping, reading' 'mark doing = 1@uprobe:stall' 'names doing 0 = nothing, stalling' \
			'when text no such text' 'names step 3 = wrong'
	} >own.app
	start_target "$SHIFTS" stall
	trace_target stateprof --app ./own.app
	expect_equal "$(records row key.doing key.step off_cpu_ns | awk '$3 > 4e8 { print $1, $2 }')" 'stalling reading'
	expect_no_text out begun
}

@test "a bad file is refused, with its line" {
	exits 2 stateprof --app postgres -- true
	expect_refusal 'no application postgres' 'postgresql'
	printf 'probekit-application 1\n\nwhen text never\nvalue a = arg0 +\n' >bad.app
	exits 2 stateprof --app bad.app -- true
	expect_refusal 'bad.app:4: ' '^'
	printf 'probekit-application 1\nby a\nvalue a = no_such_variable\n' >bad.app
	exits 2 stateprof --app bad.app -- "$SHIFTS"
	expect_text err no_such_variable 'the value a of --app bad.app'
	exits 2 stateprof --idle -- true
	expect_refusal '--app'
}

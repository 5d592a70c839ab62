#!/usr/bin/env bats
# The mysql markers, their recipes and --app mysql on a real server, against its own counters.
# bats file_tags=host

load ../cli/helpers
# shellcheck source=../cli/recipes.bash
TOP=${BATS_TEST_DIRNAME%/tests/*} && source "$TOP/tests/cli/recipes.bash"

setup_file() {
	MARIADB=$("$TOP/tests/extra/build-mariadb")
	export MARIADB
}

# A private copy, on a Unix socket only.
start_server() {
	share_with_nobody -r "$MARIADB"/{mariadbd,share}
	mkdir -m 777 data
	in_background "${AS_NOBODY[@]}" ./mariadbd --no-defaults --datadir="$T/data" --socket="$T/socket" --skip-networking \
		--skip-grant-tables --default-storage-engine=Aria --lc-messages-dir="$T/share" </dev/null >target 2>&1
	SERVER=$!
	CLIENT=(mariadb --no-defaults --socket="$T/socket" --user=clerk -N)
	wait_for_text target 'ready for connections' "$SERVER"
	"${CLIENT[@]}" -e 'CREATE DATABASE shop; USE shop; CREATE TABLE stock (id int, sold int); CREATE TABLE orders LIKE stock;
		INSERT INTO stock SELECT seq, 0 FROM seq_1_to_20; INSERT INTO orders SELECT * FROM stock; FLUSH STATUS'
}

# The first changes 1 row, the next 2, and so on.
updates() {
	local i
	for i in {1..12}; do
		echo "UPDATE $( ((i % 3)) && echo stock || echo orders) SET sold = sold + 1 WHERE id <= $i;"
	done
}

# run_updates: then the session's own counters are in `status`.
run_updates() {
	{ updates && echo 'SHOW SESSION STATUS;'; } | "${CLIENT[@]}" shop >status
}

counter() {
	awk -v name="$1" '$1 == name { print $2 }' status
}

@test "update__start gives each UPDATE, with its text" {
	start_server
	start_tracer sdttrace -p "$SERVER" usdt:mysql:update__start
	run_updates
	stop_tracer
	expect_equal "$(sed -n 's/.*mysql:update__start: query="\(.*\)"$/\1;/p' out)" "$(updates)"
	expect_text err "$(counter Com_update) events, 0 lost"
}

@test "every marker's arguments have names" {
	expect_all_named "$MARIADB/mariadbd"
}

@test "each recipe agrees with the server's counters" {
	start_server
	start_recipe each "$SERVER" 'mysql:update__start'
	start_recipe latency "$SERVER" 'mysql:query__start --latency'
	start_recipe orders "$SERVER" 'mysql:query__start -f'
	start_recipe rows "$SERVER" mysql:update__row__start
	start_recipe changed "$SERVER" mysql:update__done
	start_recipe shapes "$SERVER" dispatch_command
	run_updates
	"${CLIENT[@]}" -e 'DO SLEEP(0.15)'
	stop_recipes
	results_of each
	expect_records summary events "$(counter Com_update)"
	results_of latency
	expect_equal "$(total_of '.key.db == "shop"' count)" "$(counter Questions)"
	results_of orders
	expect_same_lines "$(records event values.query)" "$(updates | sed -n '/orders/s/;//p')"
	results_of rows
	expect_records row 'key count' 'shop stock 48' 'shop orders 30'
	expect_equal "$(total_of true count)" "$(counter Handler_update)"
	results_of changed
	expect_records row 'count hist.min hist.max' "$(counter Com_update) 1 12"
	results_of shapes
	expect_text out '"shape":"DO SLEEP(?)"'
}

@test "--app mysql names the statements, prepared ones too" {
	start_server
	start_tracer sdttrace -p "$SERVER" --app mysql usdt:mysql:update__row__done --by query,database,command --format json
	{
		updates
		echo "PREPARE one FROM 'UPDATE stock SET sold = ? WHERE id = 1'; EXECUTE one USING 77; SHOW SESSION STATUS;"
	} | "${CLIENT[@]}" shop >status
	stop_tracer
	expect_records row 'count key.database key.command key.query' \
		'48 shop Query UPDATE stock SET sold = sold + ? WHERE id <= ?' \
		'30 shop Query UPDATE orders SET sold = sold + ? WHERE id <= ?' '1 shop Query UPDATE stock SET sold = ? WHERE id = ?'
	expect_equal "$(total_of true count)" "$(counter Handler_update)"
}

@test "--app mysql gives a lock's wait to its statement, for as long as the server says" {
	local holder seen waited
	start_server
	mkfifo holding
	exec {holder}<>holding
	in_background "${CLIENT[@]}" --unbuffered shop <holding >held
	echo "LOCK TABLE stock WRITE; SELECT 'held';" >&"$holder"
	wait_for_text held held "$SERVER"
	start_tracer stateprof -p "$SERVER" --app mysql -F 199 --format json
	"${CLIENT[@]}" --force shop >waited 2>refusal <<<'SET lock_wait_timeout = 2, @began = now(6);
		UPDATE stock SET sold = 42; SELECT timestampdiff(MICROSECOND, @began, now(6)) DIV 1000'
	expect_text refusal 'Lock wait timeout'
	stop_tracer
	expect_equal "$(jq -r 'select(.type == "row" and .off_cpu_ns > 3e8) | "\(.key.wait) \(.key.query)"' out)" \
		'MetadataLock UPDATE stock SET sold = ?'
	seen=$(jq 'select(.key.wait == "MetadataLock") | .off_cpu_ns / 1e6 | floor' out) waited=$(<waited)
	((seen * 10 >= waited * 9 && seen * 10 <= waited * 11)) || fail "it waited $seen ms, not $waited"
}

#!/usr/bin/env bats
# The recipes that read values in packaged servers, against each server's own figures. All listen on Unix sockets.
# bats file_tags=host,x86

load helpers
# shellcheck source=recipes.bash
source "$BATS_TEST_DIRNAME/recipes.bash"

# start_server BINARY OPTION...: a private copy, which must make the socket `socket`. Sets $SERVER.
start_server() {
	share_with_nobody "$1"
	in_background "${AS_NOBODY[@]}" "$T/${1##*/}" "${@:2}" </dev/null >target 2>&1
	SERVER=$!
	wait_until eval "[ -S socket ] || ! kill -0 $SERVER"
}

@test "nginx's latency by URL, as in its access log" {
	mkdir -m 777 www
	head -c 3000 /dev/zero >www/slow
	cat >nginx.conf <<-EOF
		daemon off; pid $T/pid; worker_processes 2; events {}
		http {
			$(printf "%s_temp_path $T/www; " client_body proxy fastcgi uwsgi scgi)
			log_format plain '\$uri'; access_log $T/access plain;
			server { listen unix:$T/socket; root $T/www; location /a { return 200; } location /slow { limit_rate 2000; } }
		}
	EOF
	cp "$BUILD/fixtures/languages/nginx.o" .
	start_server /usr/sbin/nginx -c "$T/nginx.conf"
	start_recipe urls "$SERVER" ngx_http_process_request
	curl -s --noproxy '*' --unix-socket socket 'http://localhost/'{'a.html?n=[1-20]','a%20b/[1-3]',missing,slow} >/dev/null
	wait_until has_text access /slow
	kill -QUIT "$SERVER"
	await "$SERVER"
	stop_recipes
	results_of urls
	expect_same_lines "$(records row count key.url)" "$(sort access | uniq -c | sed 's/^ *//')"
	expect_equal "$(wc -l <access)" 25
	(($(total_of '.key.url == "/slow"' hist.min) > 400000000))
}

@test "Redis's latency by command, as in INFO commandstats" {
	start_server /usr/bin/redis-server --port 0 --unixsocket "$T/socket" --save ''
	start_recipe commands "$SERVER" "uprobe:call .*arg0.$([[ $(redis-server --version) == *v=7.* ]] && echo 80 || echo 96)"
	printf '%s\n' 'set k'{1..30}' v' 'get k'{1..20} 'lpush list '{1..7} ping | redis-cli -s socket >/dev/null
	stop_recipes
	results_of commands
	redis-cli -s socket info commandstats | sed -nE 's/^cmdstat_([a-z]+).*:calls=([0-9]+).*/\1 \2/p' >stats
	expect_text stats 'set 30'
	expect_same_lines "$(records row key.command count | tr '[:upper:]' '[:lower:]')" "$(<stats)"
}

@test "MariaDB's slow statements by shape, as in its slow log" {
	local client=(mariadb --no-defaults --socket "$T/socket" --comments)
	mkdir -m 777 data
	start_server /usr/sbin/mariadbd --no-defaults --datadir "$T/data" --socket "$T/socket" --skip-networking \
		--skip-grant-tables --skip-innodb --default-storage-engine Aria --slow-query-log --slow-query-log-file "$T/slow" \
		--long-query-time 0.1
	wait_for_text target 'ready for connections' "$SERVER"
	start_recipe slow "$SERVER" dispatch_command
	"${client[@]}" >/dev/null <<-'EOF'
		SELECT SLEEP(0.12) AS `c1`, "a\"b" IN ('x', 'y');
		SELECT /* again */ SLEEP(.11)   AS `c1`, 'it\'s' IN (1, 2, 0x33) # why
		;
		DO SLEEP(0.15);
		SELECT 1;
	EOF
	"${client[@]}" -e 'DO 0'
	stop_recipes
	results_of slow
	expect_equal "$(grep -c SLEEP slow)" 3
	# shellcheck disable=SC2016 # it is MySQL's quote
	expect_same_lines "$(records row count key.shape | grep SLEEP)" '2 SELECT SLEEP(?) AS `c1`, ? IN (?)'$'\n''1 DO SLEEP(?)'
	expect_equal "$(total_of '.hist.min <= 100e6' count)" 0
}

# The fixed part of each statement, which is the same whoever took the literals out.
skeleton() {
	sed -E 's#/\* hint \*/|-- note##; s/\$[0-9]+|[?,; ]//g'
}

@test "sql() makes the groups that pg_stat_statements makes" {
	start_postgres -c shared_preload_libraries=pg_stat_statements -c pg_stat_statements.track_utility=off
	"$POSTGRES_BIN/pgbench" -iq 2>/dev/null
	sql 'CREATE EXTENSION pg_stat_statements' 'CREATE TABLE t1 (c1 int, "c 2" text)' 'CREATE TABLE t2 (LIKE t1)' \
		'SELECT pg_stat_statements_reset()' >/dev/null
	start_recipe shapes "$POSTMASTER" 'sql\(query\)'
	for n in {1..12}; do
		cat <<-EOF
			INSERT INTO t$((n % 2 + 1)) VALUES ($n, 'it''s $n');
			SELECT /* hint */ c1   FROM t1 WHERE "c 2" = E'\\'$n' OR c1 = $((6 - n));
			SELECT c1 FROM t1 WHERE "c 2" = \$q\$ '$n \$q\$ OR c1 = $n;
			UPDATE t2 SET c1 = c1 - $n WHERE c1 IN ($n, 1$n, 2$n) AND "c 2" <> 'c:\\';
			SELECT c1 # $n, $n.5e1 FROM t$((n % 3 / 2 + 1)) WHERE c1 IS NOT NULL LIMIT $n;
			DELETE FROM t1 WHERE c1 BETWEEN -$n AND 0 AND "c 2" LIKE '%-- $n';
		EOF
	done | "$POSTGRES_BIN/psql" -XAtq >/dev/null
	"$POSTGRES_BIN/pgbench" --no-vacuum -t 25 -c 2 >/dev/null
	stop_recipes
	results_of shapes
	sql "SELECT calls, query FROM pg_stat_statements WHERE query !~ 'pg_stat|pg_catalog'" | tr '|' ' ' | skeleton >groups
	(($(wc -l <groups) >= 12))
	expect_same_lines "$(records row count key | grep -vE 'BEGIN|END|pg_catalog' | skeleton)" "$(<groups)"
}

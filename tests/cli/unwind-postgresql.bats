#!/usr/bin/env bats
# Debian's PostgreSQL, which is stripped and has no frame pointers, under pgbench.
# bats file_tags=host,x86

load helpers
load stacks

# Sets $BACKEND.
start_load() {
	start_postgres
	"$POSTGRES_BIN/pgbench" -iq 2>/dev/null
	# Between pgbench's own short statements the server mostly waits, so some are longer.
	echo 'select bid, sum(abalance), max(md5(filler)) from pgbench_accounts where aid < 2000 group by 1' >report.sql
	in_background "$POSTGRES_BIN/pgbench" -n -T 600 -b tpcb-like -f report.sql >/dev/null 2>&1
	wait_until find_backend
}

find_backend() {
	BACKEND=$(sql "select pid from pg_stat_activity where application_name = 'pgbench' and query ~ 'abalance'")
	[ -n "$BACKEND" ]
}

# Our events as libdw-stacks prints them. The kernel's frames and inlined ones are left out.
our_stacks() {
	awk 'function from_hex(text, value, i) {
		for (i = 3; i <= length(text); i++)
			value = 16 * value + index("0123456789abcdef", substr(text, i, 1)) - 1
		return value
	}
	/^\t/ && !/\(\[kernel\]\)|inlined/ {
		count = split($1, parts, "+")
		file = NF == 1 ? parts[1] : substr($NF, 2, length($NF) - 2)
		printf "%s+0x%x ", file, from_hex(parts[2]) + (count > 2 ? from_hex(parts[3]) : 0)
	}
	/^$/ { print "" }' "$1"
}

@test "stacks agree with libdw's, frame for frame" {
	start_load
	start_tracer functrace -p "$BACKEND" tracepoint:signal:signal_deliver -f "sig == $(kill -l WINCH)" -g \
		--unwind table -n 500
	"$STACKS/libdw-stacks" "$BACKEND" 500 >theirs
	await "$TRACER"
	our_stacks out >ours
	expect_equal "$(diff theirs ours | head -n 6)" ''
	(($(sort -u ours | wc -l) > 20)) || fail "the stacks hardly differ"
}

@test "at least 99.9% of samples reach _start" {
	start_load
	fold stateprof -p "$POSTMASTER" -F 4999 -n 3000
	awk '{ all += $NF } /^none;_start;/ { whole += $NF } END { exit !(all >= 3000 && whole >= 0.999 * all) }' folded ||
		fail "$(grep -v '^none;_start;' folded)"
}

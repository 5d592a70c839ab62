#!/usr/bin/env bats
# --record: what reaches the file, while the trace runs and however it ends.

load helpers
load recordings

@test "no hit is lost or counted twice while the maps are emptied under a flood" {
	start_target "$ROUNDS" flood
	start_recording sdttrace usdt:rounds:hit --by 'str(arg1)' --sum arg0 --hist arg0 --record r.db -i 20ms
	release_target
	wait_until has_intervals_with_hits "$(in_guest && echo 5 || echo 25)"
	finish
	report r.db --by probe
	expect_equal "TRUTH $(records row count sum)" "$(grep TRUTH target)"
	expect_records row 'hist.min hist.max' '0 99'
	report r.db
	diff <(grep '"type":"total"\|"type":"summary"' live | sed 's/"total"/"row"/') out
}

has_intervals_with_hits() {
	(($(grep -c '"odd"' live) >= $1))
}

@test "keys and stacks that come long after the maps would have filled are all recorded" {
	start_target "$ROUNDS" keys 3 16
	start_recording sdttrace usdt:rounds:hit --by arg0,stack --max-keys 20 --unwind fp --record r.db
	for events in 16 32 48; do
		next_round r.db "$events"
		# The table of stacks is emptied about once a second, apart from the totals.
		((events == 48)) || wait_until has_been_quiet r.db 2s
	done
	finish
	expect_text live.err 'tracereport shows them from the recording'
	exits 0 tracereport r.db --format folded
	expect_no_text err warning
	expect_equal "$(sed -E 's/;.*;run_rounds|;.*;main//; s/;spell|;hit//g; s/;zero/0/g; s/;one/1/g; s/^([0-9]+)([01]{10}) 1$/\1 \2/' out |
		while read -r key bits; do ((key == 2#$bits)) && echo "$key"; done | sort -n)" "$(seq 0 47)"
}

# has_been_quiet FILE TIME
has_been_quiet() {
	[[ $(tracereport "$1" --from "-$2" --format json 2>&1) == *'"events":0,'* ]]
}

# bats test_tags=host
@test "a second that overflows says so, with its time" {
	start_target "$ROUNDS" keys 1 200
	start_recording sdttrace usdt:rounds:hit -f 'str(arg0) == "x" || arg0 >= 10' --by arg0 --max-keys 20 --record r.db
	next_round r.db 190
	finish
	report r.db
	expect_text out '"other":true'
	expect_records summary 'events undecided' '190 10'
	expect_text err 'other: ' 'undecided: 10' 'The trace had losses from '
	expect_equal "$(sqlite3 r.db "SELECT name, sum(change) FROM losses GROUP BY 1")" 'undecided|10'
}

# bats test_tags=host
@test "a profile's report is the trace's own, in text and with whole stacks" {
	local work='import time
for _ in range(30): sum(range(200000)); time.sleep(0.003)'
	for format in text folded; do
		exits 0 stateprof --wall -F 999 --by comm --record $format.db --format $format -o live -- "$FX/python3" -c "$work"
		expect_same_report $format.db --format $format
	done
	exits 0 tracereport text.db --format folded
	expect_text out ';Py_BytesMain;' '[off-cpu]'
	for format in flame pprof prometheus html; do
		exits 0 tracereport text.db --format $format -o "page.$format"
		[ -s "page.$format" ]
	done
}

# bats test_tags=host
@test "counts, spans and pinned totals are recorded too" {
	local options
	mkdir bpf
	for options in '' '--latency --by arg0' '--hist arg0 --pin bpf/p'; do
		rm -f r.db
		# shellcheck disable=SC2086 # several words
		exits 0 unshare -m sh -c 'mount -t bpf bpf bpf && exec "$@"' - \
			sdttrace uprobe:hit $options --record r.db --format json -o live -- "$ROUNDS" keys 1 5
		expect_text live '"events":5,'
		expect_same_report r.db --format json
	done
}

# bats test_tags=host
@test "a recording outlives SIGKILL, for a reader without privilege, and is continued after a gap" {
	share_with_nobody "$BUILD/bin/tracereport"
	mkdir -m 755 closed
	start_target "$ROUNDS" keys 2 7
	start_recording sdttrace usdt:rounds:hit --by 'str(arg1)' --record closed/r.db
	next_round closed/r.db 7
	exits 0 "${AS_NOBODY[@]}" ./tracereport closed/r.db --format json
	expect_records row count 4 3
	exits 2 sdttrace -p "$TARGET" usdt:rounds:hit --by 'str(arg1)' --record closed/r.db
	expect_refusal 'another trace is recording'
	wait_until has_been_quiet closed/r.db 1s
	kill -KILL "$TRACER"
	await "$TRACER" any
	cp closed/r.db closed/alone.db
	for file in r.db alone.db; do
		exits 0 "${AS_NOBODY[@]}" ./tracereport closed/$file --format json
		expect_records row count 4 3
	done

	start_recording sdttrace usdt:rounds:hit --by 'str(arg1)' --record closed/r.db
	release_target
	finish
	expect_equal "$(echo closed/*)" 'closed/alone.db closed/r.db'
	report closed/r.db
	expect_records row count 7 7
	expect_text err 'in 2 runs' 'Gap: nothing was recorded from '
}

# bats test_tags=host
@test "a full disk ends the trace with an error, and the earlier seconds stay" {
	mkdir small
	in_background unshare -m sh -c 'mount -t tmpfs -o size=400k none small && echo READY && exec sleep 1000' >holder
	local holder=$! inside=(nsenter -t $! -m -w) folder=/proc/$!/root$T/small
	wait_for_text holder READY $holder
	start_target "$ROUNDS" keys 9 1000
	start_tracer "${inside[@]}" sdttrace -p "$TARGET" usdt:rounds:hit --by arg0 -g --record small/r.db -o live
	mv err live.err
	tracereport() { "${inside[@]}" tracereport "$@"; }
	next_round small/r.db 1000
	dd if=/dev/zero of="$folder/filler" bs=4k 2>/dev/null || true
	# More than fits in the room that the files have already.
	for _ in {2..9}; do release_target; done
	await "$TRACER" 1
	expect_text live.err 'cannot record to small/r.db' 'the seconds before this one are safe'
	[ -s live ]
	tracereport small/r.db -f 'arg0 < 1000' --format json >out
	expect_records summary events 1000
}

# bats test_tags=host
@test "any other file is refused, and left as it is" {
	exits 0 sdttrace usdt:rounds:hit --by arg0 --record keys.db -- "$ROUNDS"
	echo notes >notes
	sqlite3 other.db 'CREATE TABLE t(x)'
	cp keys.db newer.db && sqlite3 newer.db 'PRAGMA user_version = 2'
	head -c 9000 keys.db >cut.db
	mkfifo fifo
	stat -c '%n %s %y' ./*.db notes >before
	while read -r file words; do
		exits 2 sdttrace usdt:rounds:hit --by arg1 --record "$file" -- "$ROUNDS"
		expect_refusal "$words"
	done <<-END
		notes is not a Probekit recording
		other.db is not a Probekit recording
		newer.db of version 2
		cut.db is damaged
		keys.db holds totals by arg0, so it cannot be continued with totals by arg1
		fifo is not a regular file
		missing/r.db No such file
	END
	exits 2 sdttrace usdt:rounds:hit --by arg0 --record keys.db -o keys.db -- "$ROUNDS"
	expect_refusal 'would overwrite the recording'
	stat -c '%n %s %y' ./*.db* notes | diff before -
}

# bats test_tags=host
@test "a trace that never starts leaves no recording, and options that cannot record are refused" {
	exits 2 sdttrace usdt:rounds:hit --record r.db -o r.db -- "$ROUNDS"
	exits 2 sdttrace usdt:rounds:misspelt --record r.db -- "$ROUNDS"
	exits 2 sdttrace usdt:rounds:hit --keep 1h -- "$ROUNDS"
	expect_refusal 'add --record FILE'
	exits 2 sdttrace usdt:rounds:hit --record r.db --pin p --detach -- "$ROUNDS"
	expect_refusal 'needs the tracer to stay'
	exits 2 sdttrace usdt:rounds:hit --record r.db --keep soon -- "$ROUNDS"
	expect_equal "$(echo r.db*)" 'r.db*'
}

# bats test_tags=host
@test "--keep drops the seconds that are older" {
	start_target "$ROUNDS" keys 2 3
	start_recording sdttrace usdt:rounds:hit --by arg0 --record r.db --keep 1s
	release_target
	wait_for_text target 'ROUND 1 done' "$TARGET"
	wait_until has_dropped_two_seconds
	release_target
	finish
	report r.db
	expect_records row key.arg0 3 4 5
}

has_dropped_two_seconds() {
	[[ $(sqlite3 -readonly r.db 'SELECT min(id) > 2 AND NOT EXISTS(SELECT * FROM totals) FROM intervals') == 1 ]]
}

# bats test_tags=host
@test "a trace that does not record never loads SQLite" {
	start_target "$ROUNDS"
	start_tracer sdttrace -p "$TARGET" -c usdt:rounds:hit
	expect_text "/proc/$TRACER/maps" libbpf
	expect_no_text "/proc/$TRACER/maps" sqlite
}

# bats test_tags=host,x86
@test "the systemd unit is valid, and with its command a blocked row lock is found afterwards" {
	local unit=$TOP/examples/systemd/probekit-record.service command
	sed "s|^ExecStart=|&$BUILD/bin/|" "$unit" >probekit-record.service
	exits 0 systemd-analyze verify --man=no ./probekit-record.service
	expect_no_text err probekit-record
	start_postgres
	command=$(sed -z 's/\\\n//g' "$unit" | sed -nE "s/^ExecStart=//; T; s|--cgroup [^ ]*|-p $POSTMASTER|; s|%S/probekit|.|; p")
	sql 'CREATE TABLE stock AS SELECT 1 AS amount'
	eval "start_tracer $command"
	in_background sql 'BEGIN' 'UPDATE stock SET amount = 2' 'SELECT pg_sleep(1000)'
	wait_until is_waiting_for PgSleep
	in_background sql 'UPDATE stock SET amount = amount + 3'
	wait_until has_recorded_a_lock
	stop_tracer TERM
	stop_postgres
	report postgresql.db --from -1m --by wait,query -f 'wait ~ "Lock:*"'
	expect_records row 'key.wait key.query' 'Lock:transactionid UPDATE stock SET amount = amount + ?'
}

is_waiting_for() {
	[ -n "$(sql "SELECT pid FROM pg_stat_activity WHERE wait_event = '$1'")" ]
}

has_recorded_a_lock() {
	[[ $(tracereport postgresql.db --format json 2>&1) == *Lock:transactionid* ]]
}

# bats test_tags=host
@test "a report says what the recording left out, and warns if its runs differ in that" {
	local record=(sdttrace usdt:rounds:hit -c --record r.db)
	exits 0 "${record[@]}" -f 'arg0 > 1' --within uprobe:main -- "$ROUNDS" keys 1 4
	exits 0 tracereport r.db
	expect_text err "It was recorded with -f 'arg0 > 1' --within uprobe:main."
	exits 0 "${record[@]}" -- "$ROUNDS" keys 1 4
	exits 0 tracereport r.db
	expect_text err 'did not count the same hits' 'and the last no filter'
}

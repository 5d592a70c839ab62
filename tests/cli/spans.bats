#!/usr/bin/env bats
# Spans that nest, overlap and never end.

load helpers

SPANS=$BUILD/fixtures/queries/spans

# The spans are the fixture's jobs, in the order they ended, each within the bounds that it measured.
expect_jobs() {
	local found index=0 word name least most its_name duration
	mapfile -t found < <(records event values duration_ns)
	while read -r word name least most; do
		[ "$word" = TRUTH ] || continue
		read -r its_name duration <<<"${found[index++]}"
		expect_equal "$its_name" "$name"
		((least <= duration && duration <= most)) || fail "$name took $duration ns, not $least to $most"
	done <"$T/target"
	expect_equal "${#found[@]}" "$index"
}

@test "markers nest, keep their start's text, and outlive a longjmp and a thread's exit" {
	trace_command sdttrace usdt:span:job__start --span --print 'str(arg0)' -- "$SPANS" markers
	expect_jobs
	expect_records summary 'events unfinished' '6 7'
	expect_text err 'unfinished: 7'
}

@test "the end of a span that began behind a closed gate ends no other" {
	trace_command sdttrace usdt:span:job__start --span --print 'str(arg0)' --start usdt:span:open --stop usdt:span:shut \
		-- "$SPANS" gated
	expect_jobs
	expect_records summary 'events unfinished' '1 1'
}

@test "calls pair with their returns past a longjmp, and past the kernel's 64 return probes" {
	trace_command sdttrace uprobe:descend --span --returns kernel --print level,retval -- "$SPANS" calls
	expect_same_lines "$(records event values)" "$(sed -n 's/^TRUTH shallow //p' target)"
	expect_records summary 'events unfinished' '67 9'
	expect_text err 'limit of 64 nested return probes'
}

# bats test_tags=host
@test "a count of returns says when it met that limit, and a phase recovers from it" {
	trace_command sdttrace uretprobe:descend -c --returns kernel -- "$SPANS" calls
	expect_text err 'limit of 64 nested return probes'
	trace_command sdttrace uretprobe:descend -c --returns instructions -- "$SPANS" calls
	expect_no_text err warning
	trace_command sdttrace uretprobe:descend -f 'retval == -3000' --by state \
		--phase down=uprobe:descend,uretprobe:descend --returns kernel -- "$SPANS" calls
	expect_records row key none
}

# bats test_tags=host
@test "return instructions have no such limit" {
	trace_command sdttrace uprobe:descend --span --returns instructions --print level,retval -- "$SPANS" calls
	expect_same_lines "$(records event values)" "$(sed -En 's/^TRUTH (shallow|deep) //p' target)"
	expect_records summary 'events unfinished' '73 3'
}

@test "--end and --match pair by a string across threads and processes" {
	trace_command sdttrace usdt:span:send --end usdt:span:reply --match 'str(arg1)' --print 'arg0,str(arg1)' \
		-- "$SPANS" keys
	expect_truth 'pid values'
	expect_records summary 'events unfinished' '4 1'
}

# bats test_tags=host
@test "--match takes a number, and --end a function" {
	trace_command sdttrace uprobe:send_request --end uprobe:take_reply --match id -- "$SPANS" keys
	expect_truth 'pid values.id values.name'
	expect_records summary 'events unfinished' '4 1'
}

# bats test_tags=host
@test "a key that began behind a closed gate does not end another process's span" {
	trace_command sdttrace usdt:span:send --end usdt:span:reply --match arg0 --print arg0 --start usdt:span:open \
		-- "$SPANS" keys
	expect_equal "$(records event values | xargs)" '4 2 1'
}

# bats test_tags=host
@test "the two ends can spell their key differently" {
	trace_command sdttrace uretprobe:send_request --end usdt:span:reply --match retval,arg0 -- "$SPANS" keys
	expect_records event values.retval 1 4 2 1
	exits 2 sdttrace uretprobe:send_request --end usdt:span:reply --match retval -- "$SPANS" keys
	expect_refusal START,END
}

@test "abandoned spans leave nothing in the kernel's table" {
	holds_one_span() {
		[[ $(bpftool map dump id "$table") == *'Found 1 element' ]]
	}
	start_target "$SPANS" leaks
	start_tracer sdttrace -p "$TARGET" --format json usdt:span:job__start --span --print 'str(arg0)'
	# The table is the tracer's one LRU map (type 9) with more than one entry.
	table=$(awk '/^map_type/ { type = $2 } /^max_entries/ { size = $2 } /^map_id/ && type == 9 && size > 1 { print $2 }' \
		"/proc/$TRACER/fdinfo/"*)
	release_target
	wait_for_text target ABANDONED "$TARGET"
	wait_until holds_one_span
	finish
	expect_records event values survivor
	expect_records summary unfinished 100
}

# bats test_tags=host
@test "spans that begin after -n is reached are not unfinished" {
	trace_command sdttrace usdt:span:job__start --span --print 'str(arg0)' -n 3 -- "$SPANS" markers
	expect_records event values nested0 nested1 nested2
	expect_records summary 'events unfinished' '3 0'
}

# bats test_tags=host
@test "--slowest shows the top of --latency's histogram, and counts all that passed the filter" {
	trace_command sdttrace usdt:span:job__start --latency --slowest 2 -f 'str(arg0) ~ "nested*"' --print 'str(arg0)' \
		-- "$SPANS" markers
	expect_equal "$(records event values)" $'nested2\nnested1'
	expect_records row 'count hist.max' "3 $(records event duration_ns | head -n 1)"
	expect_records summary 'events lost' '3 0'
}

# bats test_tags=host
@test "with --slowest, spans that find the ring full are lost, and the two counts add up" {
	start_target "${SPANS%/*}/tallies" keys 5000
	start_tracer sdttrace -p "$TARGET" --format json usdt:tally:hit --end usdt:tally:hit --slowest 3 --buffer 16K
	finish_unread
	read -r events lost < <(records summary events lost)
	((events >= 3 && lost > 0))
	expect_equal $((events + lost)) 5000
}

@test "perfetto has a slice for each span, inside its parent's" {
	exits 0 sdttrace usdt:span:job__start --span --print 'str(arg0)' -f 'str(arg0) ~ "nested*"' --format perfetto \
		-o trace -- "$SPANS" markers
	slice='"ph":"X","name":"span:job__start".*"ts":([0-9]+)\.([0-9]{3}),"dur":([0-9]+)\.([0-9]{3}),.*"nested([0-9])"'
	starts=() ends=()
	while read -r line; do
		[[ $line =~ $slice ]] || continue
		depth=${BASH_REMATCH[5]}
		starts[depth]=$((10#${BASH_REMATCH[1]}${BASH_REMATCH[2]}))
		ends[depth]=$((starts[depth] + 10#${BASH_REMATCH[3]}${BASH_REMATCH[4]}))
	done <trace
	expect_equal "${!starts[*]}" '0 1 2'
	((starts[2] < starts[1] && starts[1] < starts[0] && starts[0] + 1000000 < ends[0]))
	((ends[0] < ends[1] && ends[1] < ends[2]))
}

# bats test_tags=host
@test "perfetto is one JSON document, with an instant for each hit and a pair for each matched span" {
	exits 0 sdttrace usdt:span:send --print arg0 --format perfetto -o trace -- "$SPANS" keys
	expect_equal "$(jq -c '[.traceEvents[] | select(.ph == "i") | .args.arg0], .metadata.events' trace)" $'[1,2,3,4,1]\n5'
	exits 0 sdttrace usdt:span:send --end usdt:span:reply --match arg0 --format perfetto -o trace -- "$SPANS" keys
	expect_equal "$(jq -r '[.traceEvents[] | select(.id)] | group_by(.id)[] |
		"\(.[0].ph)\(.[1].ph)\(.[0].args.arg0) \(.[0].ts < .[1].ts)"' trace | xargs)" 'be1 true be4 true be2 true be1 true'
}

@test "PostgreSQL's slowest statements are named under pgbench, with failing ones mixed in" {
	start_postgres
	printf 'SELECT 1;\nSELECT 2;\n' >quick.sql
	start_tracer sdttrace -p "$POSTMASTER" --format json usdt:postgresql:query__start --span --slowest 10
	in_background "$POSTGRES_BIN/pgbench" -n -c 2 -t 100 -R 100 -f quick.sql >pgbench 2>&1
	bench=$!
	# The second statement fails after its sleep, and the idle time after it belongs to no statement.
	sql 'SELECT pg_sleep(0.6)' 'SELECT 1 / length(pg_sleep(0.2)::text)' '\! sleep 0.4' 'SELECT 3' 'SELEC' \
		'SELECT pg_sleep(0.4)' >/dev/null 2>errors || true
	await "$bench"
	stop_tracer
	expect_text errors 'division by zero' 'syntax error'
	expect_records summary 'events lost unfinished' '403 0 2'
	records event duration_ns values.query >slowest
	sort -crn slowest
	expect_equal "$(wc -l <slowest)" 10
	awk '/sleep\(0.6/ && $1 > 6e8 || /sleep\(0.4/ && $1 > 4e8 || /length/ || /SELECT 3/ && $1 > 6e8 { print $3 }' slowest >named
	expect_same_lines "$(<named)" $'pg_sleep(0.6)\npg_sleep(0.4)'
}

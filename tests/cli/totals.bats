#!/usr/bin/env bats
# Counts, sums and histograms, made in the kernel.

load helpers

TALLIES=$BUILD/fixtures/queries/tallies

truth() {
	sed -n 's/^TRUTH //p' "$T/target"
}

@test "four keys, a sum and the extremes are exact under four threads, in each interval and in all" {
	start_target "$TALLIES" threads 750
	# The table just holds the keys, so threads that meet in its last row must all find that.
	start_tracer sdttrace -p "$TARGET" --format json usdt:tally:hit --by 'arg1,str(arg2),arg3,comm' --sum arg0 \
		--hist arg0 -i 50ms --max-keys 6
	release_target
	wait_for_text out green "$TRACER"
	finish
	expect_same_lines "$(records total key count sum hist.min hist.max)" "$(truth)"
	records row key count sum interval >intervals
	expect_same_lines "$(awk 'NF == 7 { key = $1 " " $2 " " $3 " " $4; count[key] += $5; sum[key] += $6 }
		END { for (key in count) print key, count[key], sum[key] }' intervals)" "$(truth | cut -d ' ' -f 1-6)"
	(($(grep -c green intervals) > 2))
	expect_records summary 'events lost' '6000 0'
}

# bats test_tags=host
@test "threads that never pause lose no count" {
	trace_command sdttrace usdt:tally:hit --by 'arg1,str(arg2),arg3,comm' --sum arg0 --hist arg0 -i 10ms \
		-- "$TALLIES" threads 25000
	expect_equal "$(records row count | awk '{ hits += $1 } END { print hits }')" 200000
	expect_same_lines "$(records total key count sum hist.min hist.max)" "$(truth)"
	trace_command sdttrace usdt:tally:hit --sum arg3 -- "$TALLIES" threads 25000
	expect_records row 'count sum' '200000 40000000'
}

@test "extremes are exact and percentiles within 7%, for flat, wide and negative values" {
	trace_command sdttrace usdt:tally:hit --by arg1 --hist arg0 -- "$TALLIES" spread
	records row key hist.min hist.max hist.p50 hist.p90 hist.p99 >found
	rows=0
	while read -r group min max percentiles; do
		read -ra row < <(grep "^$group " found)
		expect_equal "${row[*]:1:2}" "$min $max"
		column=3
		for exact in $percentiles; do
			error=$((row[column++] - exact))
			((${error#-} * 100 <= ${exact#-} * 7)) || fail "in ${row[*]}, $exact is off by $error"
		done
		((++rows))
	done < <(truth)
	expect_equal "$rows" 3
}

@test "a full table adds to the other row, and keys that it has go on counting" {
	trace_command sdttrace usdt:tally:hit --by arg0 --sum arg0 --max-keys 3 -- "$TALLIES" keys 10
	expect_records row 'key count sum' '0 2 0' '1 1 1' '2 1 2' '[other] 7 42'
	expect_text err 'other: 7' --max-keys
}

# bats test_tags=host
@test "the table has 16,384 keys, or as many as asked, and --top accounts for the rest" {
	trace_command sdttrace usdt:tally:hit --by arg0 --top 1 -- "$TALLIES" keys 20000
	expect_records row 'key count' '0 2' '[other] 3616'
	expect_records omitted 'rows count' '16383 16383'
	trace_command sdttrace usdt:tally:hit --by arg0 --sum arg0 --top 2 --max-keys 20000 -- "$TALLIES" keys 20000
	expect_equal "$(records row key sum)" $'19999 19999\n19998 19998'
	expect_records summary events 20001
}

# bats test_tags=host
@test "text has aligned columns, and histograms have bars and units" {
	exits 0 sdttrace usdt:tally:hit --hist arg0 --sum arg0 -o table -- "$TALLIES" keys 3
	expect_equal "$(<table)" 'probe      count  sum(arg0)
tally:hit      4          3
  arg0: min 0, p50 0, p90 2, p99 2, max 2
  0      2  ████████████████████████████████████████
  1      1  ████████████████████
  2      1  ████████████████████'
	exits 0 sdttrace usdt:span:job__start --latency -o table -- "${TALLIES%/*}/spans" markers
	expect_match table 'duration: min [0-9.]+m?s, p50 [0-9.]+m?s, .* [0-9.]+m?s +\.\. +[0-9.]+m?s +[0-9] +█'
}

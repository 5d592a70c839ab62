#!/usr/bin/env bats
# tracereport, on the stored recordings of version 1. tests/unit/recording_test.c has ranges and damage in detail.
# bats file_tags=host

load helpers
load recordings

STORED=$TOP/tests/released/recordings-1

setup() {
	common_setup
	zcat "$STORED/totals.db.gz" >totals.db
	zcat "$STORED/profile.db.gz" >profile.db
	export TZ=UTC
}

@test "recordings of version 1 give what their traces gave" {
	report totals.db
	expect_equal "$(records row probe key.group key.text count sum hist.min hist.max hist.p50 hist.p99)" \
		"$("$FX/pick" "$STORED/totals.json" row probe key.group key.text count sum hist.min hist.max hist.p50 hist.p99)"
	expect_records summary 'events lost' '6000 0'
	exits 0 tracereport profile.db --format folded
	expect_same_lines "$(grep -vF '[off-cpu]' out)" "$(grep -vF '[off-cpu]' "$STORED/profile.folded")"
	expect_text out 'rest (<string>:4)'
	expect_equal "$(echo ./*.db*)" './profile.db ./totals.db'
}

@test "a recording of version 1 is continued" {
	exits 0 sdttrace usdt:tally:hit --by 'group=arg1,text=str(arg2)' --sum arg0 --hist arg0 --record totals.db -- \
		"$TALLIES" spread
	report totals.db
	expect_records row 'key.group count' '0 4000' '1 4000' '2 4000'
}

@test "the views give the same totals, stacks and buckets in plain SQL" {
	report totals.db
	expect_same_lines "$(sqlite3 -separator ' ' totals.db \
		'SELECT probe, "group", sum(count), sum(sum), min(hist_min) FROM history GROUP BY 1, 2')" \
		"$(records row probe key.group count sum hist.min)"
	expect_same_lines "$(sqlite3 totals.db 'SELECT "group", low, high, sum(count) FROM histograms GROUP BY 1, 2')" \
		"$(jq -r '.key.group as $g | .hist.buckets[]? | "\($g)|\(.low)|\(.high)|\(.count)"' out)"
	exits 0 tracereport profile.db --format folded -f 'probe != "off-cpu" && stack ~ "work *"'
	expect_same_lines "$(sqlite3 profile.db "SELECT state || ';' || comm || ';' || stack || ' ' || sum(count) FROM history
		WHERE probe <> 'off-cpu' AND stack LIKE '%;work (%' GROUP BY state, comm, stack")" "$(<out)"
}

@test "rows are grouped, filtered, ordered and cut" {
	report totals.db --by text
	expect_records row 'count' 6000
	report totals.db --by group -f 'group >= 1' -f 'text == ""'
	expect_records row 'key.group count' '1 2000' '2 2000'
	report totals.db --sort max --top 1
	expect_records row key.group 1
	expect_records omitted 'rows count' '2 4000'
	report profile.db --by comm
	expect_equal "$(jq -c 'select(.type == "row").key' out)" '{"comm":"python3.11"}'
}

@test "intervals and ranges add up to the whole" {
	local whole middle
	report profile.db
	whole=$(records row count off_cpu_ns)
	report profile.db -i 1s
	expect_records total 'count off_cpu_ns' "$whole"
	expect_equal "$(jq -rs 'map(select(.type == "row")) | "\(map(.count) | add) \(map(.off_cpu_ns) | add)"' out)" "$whole"
	middle=$(sqlite3 profile.db 'SELECT min(unix_time) + 2 FROM history')
	for time in "@$middle" "$(date -d "@$middle" +%T)" "$(date -d "@$middle" '+%F %T')"; do
		tracereport profile.db --to "$time" --format json >halves
		tracereport profile.db --from "$time" --format json >>halves
		expect_equal "$(jq -rs 'map(select(.type == "row")) | "\(length) \(map(.count) | add) \(map(.off_cpu_ns) | add)"' halves)" \
			"2 $whole"
	done
	exits 0 tracereport profile.db -i 1s
	expect_text out "to $(date -d "@$middle" +%FT%T))"
}

@test "--diff compares rates, row by row" {
	exits 0 sdttrace usdt:tally:hit --by 'group=arg1,text=str(arg2)' --sum arg0 --hist arg0 --record after.db -- \
		"$TALLIES" keys 100
	report totals.db --diff after.db --by group
	expect_records diff 'key.group before.count after.count' '0 2000 101' '1 2000 0' '2 2000 0'
	jq -es '(last.after.elapsed_ns / 1e9) as $seconds | .[] | select(.key.group == 0) |
		(.after.per_second * $seconds | round) == 4950 and .change == .after.per_second - .before.per_second' out
	exits 0 tracereport totals.db --diff after.db --top 1
	expect_match out 'before +after +change.*p99 after.*\[all\].*tally:hit +1 .* -100%.*left out 2 rows'
	expect_text err 'Before: ' 'After:  '
	exits 0 tracereport profile.db --diff-from -1h --format folded
	awk '$NF != $(NF - 1) { exit 1 } END { exit NR < 3 }' out
}

@test "what cannot be answered is refused, with the next step" {
	local arguments words
	echo notes >notes
	: >empty
	cp totals.db newer.db && sqlite3 newer.db 'PRAGMA user_version = 2'
	cp totals.db changed.db && sqlite3 changed.db 'UPDATE totals SET count = count + 1'
	head -c 30000 totals.db >cut.db
	while IFS='|' read -r arguments words; do
		eval "exits 2 tracereport $arguments"
		expect_refusal "$words"
		[ ! -s out ]
	done <<-'END'
		|no recording was given
		notes|is not a Probekit recording
		empty|it is empty
		missing|No such file
		newer.db|use the newer Probekit
		changed.db|is damaged
		cut.db|is damaged
		totals.db profile.db|--diff OTHER
		totals.db --by gruop|did you mean group
		totals.db -f 'pid == 1'|it has only: group, text, probe
		totals.db -f 'text > 1'|text is text
		totals.db -f 'group == "one"'|group is a number
		totals.db --from soon|takes a time
		totals.db --from 2001-01-01 --to 2001-01-02|has nothing for that time
		totals.db --from 03:15 --to 03:10|is not after
		totals.db -i 100ms|whole seconds
		totals.db --format flame|record with --by stack
		totals.db --format perfetto|formats that would work
		profile.db --sort p99|a profile has no p99
		totals.db -o totals.db|would overwrite the recording
		totals.db --diff profile.db|but profile.db holds a profile
		profile.db --diff profile.db --format pprof|cannot show --diff
	END
	zcat "$STORED/totals.db.gz" | cmp - totals.db
}

@test "the examples of the help, the manual page and the docs parse" {
	local line count=0
	while IFS= read -r line; do
		line=$(sed -E 's/  +[^-].*//; s/[a-z]+\.db/profile.db/g; s/wait|query/comm/g' <<<"$line")
		eval "$line" >out 2>err || expect_text err 'has nothing for that time'
		count=$((count + 1))
	done < <({ tracereport --help; cat "$TOP"/docs/{recordings.md,man/tracereport.scd}; } | grep -oP '^ *\Ktracereport [a-z]+\.db.*')
	((count > 12))
}

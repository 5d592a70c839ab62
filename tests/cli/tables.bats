#!/usr/bin/env bats
# --brief, --sort, --time and the layout of long keys.
# bats file_tags=host

load helpers
load pins

TABLES=$BUILD/fixtures/spans/tables
COSTS=(usdt:tables:cost --by 'name=str(arg0)')

# order_by FIGURE OPTION...
order_by() {
	trace_command sdttrace "${COSTS[@]}" --sort "$@" -- "$TABLES"
	records row key | xargs
}

@test "--brief has one line a row, with the figures of the histogram or the sum" {
	for option in --hist --sum; do
		exits 0 sdttrace "${COSTS[@]}" "$option" arg1 --brief --sort sum -o table -- "$TABLES"
		expect_equal "$(<table)" 'probe        name    count  sum(arg1)  avg  p50  p99   max
tables:cost  steady    200       1400  7.0    7    7     7
tables:cost  spike     201       1200  6.0    1    1  1000
tables:cost  often     500       1000  2.0    2    2     2
tables:cost  tail       10         43  4.3    3   16    16
tables:cost  median      5         32  6.4   10   10    10
tables:cost  heavy       2         19  9.5    4   15    15'
	done
	exits 0 sdttrace uprobe:charge --span --brief -o table -- "$TABLES"
	expect_match table $'^probe +count +sum\\(duration\\) +avg +p50 +p99 +max\ncharge +918( +[0-9.]+[num]?s){5}$'
}

@test "--sort orders by each figure, and --top follows it" {
	expect_equal "$(order_by count)" 'often spike steady tail median heavy'
	expect_equal "$(order_by sum --hist arg1)" 'steady spike often tail median heavy'
	expect_equal "$(order_by avg --sum arg1)" 'heavy steady median spike tail often'
	expect_equal "$(order_by p50 --hist arg1)" 'median steady heavy tail often spike'
	expect_equal "$(order_by p99 --sum arg1)" 'tail heavy median steady often spike'
	expect_equal "$(order_by max --hist arg1 --top 2)" 'spike tail'
	trace_command sdttrace "${COSTS[@]}" --hist arg1 --sort max --top 1 -i 1m -- "$TABLES"
	expect_records row key spike
	expect_records total key spike
}

@test "a pin is sorted and shown likewise, by the figures that it has" {
	inside 0 sdttrace "${COSTS[@]}" --sum arg1 --pin "$DIR" -- "$TABLES"
	inside 0 tracepin show "$DIR" --brief --sort avg --top 1
	expect_match out $'^probe +name +count +sum\\(arg1\\) +avg\ntables:cost +heavy +2 +19 +9.5\n'
	inside 2 tracepin show "$DIR" --sort p99
	expect_refusal 'no p99' --hist
}

@test "a figure that there is none of, and an unknown order or clock, are refused" {
	exits 2 sdttrace "${COSTS[@]}" --sort p99 -- "$TABLES"
	expect_refusal 'no p99' --latency
	exits 2 stateprof --sort max -- "$TABLES"
	expect_refusal 'a profile has no max'
	exits 2 sdttrace "${COSTS[@]}" --sort p75 -- "$TABLES"
	expect_refusal 'count|sum|avg|p50|p99|max'
	exits 2 sdttrace usdt:tables:cost --time utc -- "$TABLES"
	expect_refusal 'mono|wall'
}

@test "a long key goes whole to the end of its line, and the numbers keep their columns" {
	exits 0 sdttrace usdt:tables:statement --by 'text=str(arg0),rows=arg1' --sum arg1 -o table -- "$TABLES"
	expect_equal "$(<table)" "probe             rows  count  sum(arg1)  text
tables:statement  1000      1       1000  \"SELECT $(printf 'column, %.0s' {1..20})1\"
tables:statement  5         2         10  COMMIT"
}

@test "--time wall gives the local time of an event, and leaves JSON alone" {
	export TZ=Probekit-5:30
	before=${EPOCHREALTIME/[.,]/}
	exits 0 sdttrace usdt:tables:statement -n 1 --time wall -o events -- "$TABLES"
	expect_match events '\] ([0-9]{4}-[0-9-]{5}T[0-9:]{8}\.[0-9]{6}): tables:statement'
	shown=$(date -d "${BASH_REMATCH[1]}" +%s%6N)
	((before < shown && shown < ${EPOCHREALTIME/[.,]/}))
	trace_command sdttrace usdt:tables:statement -n 1 --time wall -- "$TABLES"
	(($(records event time_ns) / 1000 < before / 2))
}

@test "--top lengthens a profile's list of functions, and --brief leaves it out" {
	local profile=(stateprof --event page-faults -o table)
	exits 0 "${profile[@]}" -- "$TABLES" faults
	expect_equal "$(grep -c 'touch_[0-9] ' table)" 5
	exits 0 "${profile[@]}" --top 20 -- "$TABLES" faults
	expect_equal "$(grep -c 'touch_[0-9] ' table)" 8
	exits 0 "${profile[@]}" --brief -- "$TABLES" faults
	expect_equal "$(wc -l <table)" 2
}

@test "a --wall profile that is not by state has one share of all its time" {
	exits 0 stateprof --wall --watch stage --by step=state -o table -- "$BUILD/fixtures/ranking/waiter"
	expect_match table $'^step +share +time +CPU time +off-CPU\nLOCK_WAIT +[0-9.]+% +█'
	expect_text table "each row's time off the CPU"
}

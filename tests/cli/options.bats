#!/usr/bin/env bats
# What options imply, and which cannot go together.
# bats file_tags=host

load helpers

@test "options that contradict each other are refused, with a word on why" {
	local case
	while IFS= read -r case; do
		echo "$case"
		eval "exits 2 ${case% => *} -- $FX/app"
		expect_refusal "${case#* => }"
		expect_no_text out READY
	done <<-'END'
		sdttrace app:plain -a -p 1 => -a traces everything
		sdttrace app:plain --gate global => no gate
		sdttrace app:plain -c --print arg0 => --by
		sdttrace app:plain -F 99 => stateprof
		sdttrace app:plain --latency --hist arg0 => --span
		sdttrace app:plain --sum arg0 --sum arg1 => only one value
		sdttrace app:plain --detach --pin /sys/fs/bpf/x => -c
		sdttrace app:plain -c --detach => --pin
		sdttrace app:plain --format flame => --by stack
		sdttrace app:plain --slowst 3 => did you mean --slowest
		sdttrace app:plain -cZ => unknown option -Z
		sdttrace app:plain --span=1 => takes no value
		sdttrace app:plain -p '' => no id
		sdttrace app:plain --buffer 2G => 16K to 1G
		sdttrace app:plain --strlen 8193 => 8192
		sdttrace app:plain --gate galaxy => thread|process|global
		functrace --ip sys_close --graph -c => --graph
		stateprof app:plain => no probe
		stateprof --hist pid => --by state
		stateprof --wall --event page-faults => --wall
	END
	exits 2 sdttrace app:plain --top
	expect_refusal '--top needs a value'
}

@test "several filters must all pass, and --by implies totals" {
	trace_command sdttrace app:plain -f 'arg0 > 100 || arg0 == 7' -f 'arg0 < 300' --by arg0 -- "$FX/app"
	expect_records row 'key.arg0 count' '200 1'
}

@test "-p takes the blanks that pidof and pgrep put between pids" {
	start_target "$FX/flood" 5
	local first=$TARGET first_input=$TARGET_INPUT
	TARGET_OUTPUT=other start_target "$FX/flood" 7
	start_tracer sdttrace -p "$first"$'\n'"$TARGET" -c --format json flood:hit
	release_target "$first_input"
	release_target
	wait_for_text target DONE "$first"
	wait_for_text other DONE "$TARGET"
	stop_tracer
	expect_counts 'flood:hit 12'
}

@test "--dry-run needs no privilege, launches nothing, and spares the output file" {
	share_with_nobody "$BUILD/bin/sdttrace" "$FX/app"
	echo precious >report && chmod 666 report
	exits 0 "${AS_NOBODY[@]}" ./sdttrace --dry-run --format json -o report 'app:*' -- ./app
	expect_records probe probe app:{plain,never,when__enabled}
	expect_no_text out READY
	expect_text report precious
}

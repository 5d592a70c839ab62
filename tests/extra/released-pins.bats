#!/usr/bin/env bats
# Pins of the first release and of this tree, each read and removed by the other. That release is built once, in the cache.
# bats file_tags=host

load ../cli/helpers
# shellcheck source=../cli/pins.bash
TOP=${BATS_TEST_DIRNAME%/tests/*} && source "$TOP/tests/cli/pins.bash"
# shellcheck source=../released/released.bash
source "$TOP/tests/released/released.bash"

setup_file() {
	build_release
}

# expect_readers_agree BUILD-FOLDER: with the worker's 225 reads and 75 writes.
expect_readers_agree() {
	inside 0 "$1/examples/read_pinned" "$DIR"
	expect_same_lines "$(<out)" $'worker:job\tread\t225\nworker:job\twrite\t75'
	inside 0 "$1/bin/tracepin" list "$BPF" --format json
	expect_records trace 'status layout' 'running 1'
	inside 0 "$1/bin/tracepin" metrics "$DIR"
	expect_text out 'str_arg0="read"} 225'
	cp out trace.prom
	inside 0 "$1/bin/tracepin" show "$DIR" --format json
	expect_records row 'key count hist.max' 'read 225 10' 'write 75 -3'
}

@test "a released pin opens, and what it did not count is not shown as 0" {
	start_target "$PINS/worker"
	detach "$RELEASED/build/bin/sdttrace" usdt:worker:job --by 'str(arg0)' --hist arg1
	order work
	expect_readers_agree "$BUILD"
	expect_records summary 'lost unmatched unheld' '0 null null'
	expect_no_text trace.prom unmatched
	expect_text err 'An older Probekit pinned it'
	inside 0 tracepin remove "$DIR"
	expect_no_pins
}

@test "the released readers read and remove a new pin" {
	start_target "$PINS/worker"
	detach sdttrace usdt:worker:job --by 'str(arg0)' --hist arg1
	order work
	expect_readers_agree "$RELEASED/build"
	show_json
	expect_records summary 'unmatched unheld' '0 0'
	inside 0 "$RELEASED/build/bin/tracepin" remove "$DIR"
	expect_no_pins
}

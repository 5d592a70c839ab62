#!/usr/bin/env bats
# Classifiers, tags and goroutines in a trace that has no tracer.
# bats file_tags=host

load helpers
load labels
# shellcheck source=pins.bash
source "$BATS_TEST_DIRNAME/pins.bash"

# expect_pinned_rows 'KEY COUNT'...: once the target has run.
expect_pinned_rows() {
	release_target
	await "$TARGET"
	show_json
	expect_records row 'key count' "$@"
	inside 0 tracepin remove "$DIR"
	expect_no_pins
}

@test "a pinned classifier keeps its maps, and needs its file no more" {
	start_target "$LX/tagged" hits
	cp "$LX/EVERYTHING.o" copy.o
	detach sdttrace usdt:tagged:hit --classifier copy.o --by state -f 'arg0 < 3'
	rm copy.o
	expect_pinned_rows '0:1:1:106 1' '1:1:2:106 1' '2:1:3:106 1' '2:2:4:106 1'
}

@test "pinned tags and marks go on being read" {
	start_target "$LX/tagged-descriptors" hits
	detach sdttrace usdt:tagged:hit --tag tenant --by state
	expect_pinned_rows 'none 1' 'PARSE 1' 'PLAN 2' 'EXECUTE 5'
	start_target "$TENANTS/tenants" labels
	detach sdttrace uprobe:main.hit --tag tenant --by state -f 'arg0 == 1000'
	expect_pinned_rows 'inherited 1'
	start_target "$TENANTS/tenants" serve
	detach sdttrace uprobe:main.hit --mark arg0@uprobe:main.begin --by state -f 'arg0 == 0 || arg0 == 28'
	expect_pinned_rows 'none 24' '28 3'
}

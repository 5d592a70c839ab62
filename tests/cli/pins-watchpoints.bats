#!/usr/bin/env bats
# Watchpoints in a pin that has no tracer.
# bats file_tags=x86

load helpers
load pins

MACHINE=$BUILD/fixtures/watchpoints/machine

@test "a detached watchpoint follows threads and a child, and counts the program that it cannot follow" {
	start_target "$MACHINE" family
	detach sdttrace watchpoint:state --by previous,value
	release_target
	await "$TARGET"
	show_json
	# The first child and its parent both go on from 22. The second child runs a new program, which is not watched.
	expect_same_lines "$(records row key.previous key.value count)" \
		"$(for i in {7..21}; do echo "$i $((i + 1)) 1"; done && for i in {22..26}; do echo "$i $((i + 1)) 2"; done)"
	expect_records summary unprepared 1
}

# bats test_tags=host
@test "removing the pin frees the debug register" {
	start_target "$MACHINE" spare
	detach sdttrace watchpoint:state -c
	inside 0 tracepin remove "$DIR"
	release_target
	await "$TARGET"
	expect_text target 'FREE 4'
}

#!/usr/bin/env bats
# Markers in libraries, loaded before the attach or after it.

load helpers

@test "a library that is already loaded" {
	start_target "$FX/loader" "$FX/libplugin.so" early
	trace_target sdttrace usdt:plugin:call
	expect_records event values 20 21
}

@test "a library that is loaded later, by path" {
	start_target "$FX/loader" "$FX/libplugin.so"
	trace_target sdttrace "usdt:$FX/libplugin.so:plugin:call"
	expect_truth 'probe values'
}

@test "a launched command's later library is found by marker name, before its constructor runs" {
	trace_command sdttrace usdt:plugin:call -- "$FX/loader" "$FX/libplugin.so"
	expect_truth 'probe values'
}

@test "--wait finds a running process's later library by marker name" {
	start_target "$FX/loader" "$FX/libplugin.so"
	trace_target sdttrace --wait usdt:plugin:call
	expect_truth 'probe values'
}

# bats test_tags=host
@test "a marker that never turns up is an error at the end" {
	STATUS=any trace_command sdttrace usdt:phantom:call -- "$FX/loader" "$FX/libplugin.so"
	((status == 1 || status == 2))
	expect_text target 'TRUTH plugin:call 21'
	expect_text err phantom:call
}

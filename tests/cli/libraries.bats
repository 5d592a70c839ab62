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

@test "short-lived children that a command's words name are probed from their start, libraries and all" {
	trace_command sdttrace -c usdt:storm:program usdt:storm:library usdt:plugin:call -- \
		sh -c "$FAULTS/storm once; ($FAULTS/storm once); $FX/loader $FX/libplugin.so; true"
	expect_counts 'storm:program 2' 'storm:library 2' 'plugin:call 3'
}

# bats test_tags=host
@test "so are those of a script" {
	printf '#!/bin/sh\nfor i in 1 2 3; do\n\t"%s"\ndone\n' "$FX/app-lld" >script
	chmod +x script
	trace_command sdttrace -c usdt:app:when__enabled -- ./script
	expect_counts 'app:when__enabled 3'
	expect_no_text err warning
}

# bats test_tags=host
@test "a child that could not be foreseen is counted in full, or there is a warning" {
	# shellcheck disable=SC2016 # for the inner shell
	APP=$FX/app STATUS=any trace_command sdttrace -c usdt:app:plain -- sh -c '$APP; $APP; true'
	[ "$(records row count)" = 6 ] || expect_match err 'hits may be missing; name'
}

@test "a library from lld, in a memfd, that is loaded and unloaded again and again" {
	trace_command sdttrace -c usdt:storm:library -- "$FAULTS/reloader" "$FAULTS/libstorm-lld.so"
	expect_counts 'storm:library 3'
}

# bats test_tags=guest
@test "--exact holds every child at the loader, so none has to be foreseen" {
	# shellcheck disable=SC2016 # for the inner shell
	APP=$FAULTS/storm trace_command sdttrace --exact -c 'usdt:storm:*' -- sh -c '$APP once; $APP once; true'
	expect_counts 'storm:program 2' 'storm:library 2' 'storm:last 0'
}

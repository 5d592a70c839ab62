#!/usr/bin/env bats
# A thread that loads a library waits until it is probed. No reader of ours may make it wait longer: it would go on
# after its deadline, unprobed, and the library's hits would be missing.

load helpers

LOADER=("$BUILD/fixtures/lifetime/flood_then_load" 5000 "$FX/libplugin.so")

# The test holds both ends of the FIFO, and reads nothing.
open_pipe() {
	mkfifo pipe
	exec {PIPE}<>pipe
}

fill_pipe() {
	yes '' | dd of=pipe bs=1 oflag=nonblock 2>/dev/null || true
}

flood() {
	release_target
	wait_for_text target FLOODED "$TARGET"
}

# load_then_read FILE: the reader comes back only after the target has ended.
load_then_read() {
	release_target
	await "$TARGET"
	in_background sed -n '/^END$/q; /./p' <&"$PIPE" >"$1"
	local reader=$!
	await "$TRACER"
	echo END >&"$PIPE"
	await "$reader"
	expect_no_text err 'went on before'
}

plugin_calls() {
	grep -c 'TRUTH plugin:call' target
}

@test "a library is probed while events wait for their reader" {
	start_target "${LOADER[@]}"
	open_pipe
	start_tracer sdttrace -p "$TARGET" --wait --format json -o pipe usdt:flood:hit usdt:plugin:call
	flood
	wait_until read -r -t 0 -u "$PIPE"
	load_then_read out
	expect_equal "$(records event probe | grep -c plugin:call)" "$(plugin_calls)"
	expect_records summary 'events lost' "$((5000 + $(plugin_calls))) 0"
}

# bats test_tags=host
@test "the events that find no room meanwhile are counted" {
	start_target "${LOADER[@]}"
	open_pipe
	fill_pipe
	start_tracer sdttrace -p "$TARGET" --wait --format json -o pipe --buffer 16K usdt:flood:hit usdt:plugin:call
	flood
	load_then_read out
	read -r events lost <<<"$(records summary events lost)"
	((lost > 0))
	expect_equal $((events + lost)) $((5000 + $(plugin_calls)))
}

# bats test_tags=host
@test "a library is probed while an interval's report waits" {
	start_target "${LOADER[@]}"
	open_pipe
	fill_pipe
	start_tracer sdttrace -p "$TARGET" --wait --format json -o pipe -i 1ms --by arg0 -g usdt:plugin:call
	flood
	load_then_read out
	expect_equal "$(records total probe | grep -c plugin:call)" "$(plugin_calls)"
}

# bats test_tags=host
@test "a library is probed while a warning about it waits for standard error" {
	local line
	start_target "${LOADER[@]}"
	open_pipe
	in_background sdttrace -p "$TARGET" --wait --format json -c usdt:plugin:call >out 2>pipe
	TRACER=$!
	until [[ ${line:-} == 'Tracing '* ]]; do read -r -u "$PIPE" line; done
	fill_pipe
	flood
	load_then_read err
	expect_text err 'libplugin.so is probed in each process'
	expect_counts "plugin:call $(plugin_calls)"
}

# bats test_tags=host
@test "a probed file can be overwritten while the output waits" {
	cp "$FX/app" app
	start_target "$FX/flood" 1
	open_pipe
	fill_pipe
	start_tracer sdttrace -p "$TARGET" --format json -o pipe -i 1ms "usdt:$T/app:app:plain"
	cp "$FX/closer-static" app
	release_target
	load_then_read out
	expect_equal "$(records summary changed_files)" "$T/app overwritten"
}

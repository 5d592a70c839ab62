#!/usr/bin/env bats
# Targets whose files or pids are not what they seem from outside.

load helpers

UNSHARE=(unshare --mount --pid --fork --mount-proc)

@test "a program whose file was deleted" {
	cp "$FX/app" app
	start_target ./app
	rm app
	trace_target sdttrace 'usdt:app:*'
	expect_truth 'probe values'
}

@test "a program whose file was replaced by another build" {
	cp "$FX/app" app
	start_target ./app
	cp --remove-destination "$FX/app-rebuilt" app
	trace_target sdttrace 'usdt:app:*'
	expect_truth 'probe values'
}

@test "a program in a memfd" {
	start_target "$FX/from_memfd" "$FX/app"
	trace_target sdttrace 'usdt:app:*'
	expect_truth 'probe values'
}

@test "a program in a container, with another file at its path outside, has the tracer's pids" {
	mkdir box
	cp "$FX/app-rebuilt" box/app
	# shellcheck disable=SC2016 # for the inner shell
	start_target "${UNSHARE[@]}" sh -c 'mount -t tmpfs box box && cp "$0" box && exec box/app' "$FX/app"
	pid=$(pgrep -P "$TARGET")
	start_tracer sdttrace -p "$pid" --format json 'usdt:app:*'
	finish
	expect_truth 'probe values'
	expect_records event 'pid tid' "$pid $pid"{,,,}
}

@test "a tracer in a container shows the container's pids" {
	in_background "${UNSHARE[@]}" sdttrace --format json -o out usdt:family:hit --print 'str(arg0)' -- "$FX/family" \
		</dev/null >target 2>err
	await $!
	expect_truth 'values pid tid'
}

@test "a tracer in a container sees into a container nested in it" {
	in_background "${UNSHARE[@]}" sdttrace --format json -o out "usdt:$FX/app:app:plain" -- "${UNSHARE[@]}" "$FX/app" \
		</dev/null >target 2>err
	await $!
	expect_truth 'probe values' app:plain
	# In the outer container, 1 is the tracer, and only a few pids have been given out.
	read -r pid <<<"$(records event pid)"
	((pid > 2 && pid < 20))
}

# start_on_overlay FILE COMMAND...: the file is copied up first.
start_on_overlay() {
	mkdir layers
	# shellcheck disable=SC2016 # for the inner shell
	start_target unshare --mount sh -c 'mount -t tmpfs layers layers && cd layers && mkdir upper work merged &&
		mount -t overlay -o "lowerdir=$0,upperdir=upper,workdir=work" overlay merged &&
		cd merged && touch "$1" && shift && exec "$@"' "$FAULTS" "$@"
}

# bats test_tags=x86
@test "a program and its library on overlayfs, the one from below and the other copied up" {
	start_on_overlay libstorm.so ./storm-lld burst 5
	start_tracer sdttrace -p "$TARGET" --format json -c 'usdt:storm:*'
	release_target
	wait_for_text target DONE "$TARGET"
	stop_tracer
	expect_counts 'storm:program 5' 'storm:library 5' 'storm:last 0'
	release_target
	await "$TARGET"
	expect_text target UNTOUCHED
}

# bats test_tags=host
@test "a program that overlayfs copied up while it ran is counted, or there is a word on why not" {
	start_on_overlay libstorm.so ./storm burst 5
	touch "/proc/$TARGET/cwd/storm"
	start_tracer sdttrace -p "$TARGET" --format json -c usdt:storm:program
	release_target
	wait_for_text target DONE "$TARGET"
	stop_tracer
	[ "$(records row count)" = 5 ] || expect_text err 'did not reach process'
}

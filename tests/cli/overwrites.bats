#!/usr/bin/env bats
# A probed file is written to during the trace. The new code must run unharmed, and the results must say where they stop.

load helpers

LIFECYCLE=$BUILD/fixtures/lifecycle
FIRST=$LIFECYCLE/deployed-first
SECOND=$LIFECYCLE/deployed-second
UNHARMED='SECOND 3333333333333333'

# Traces ./app, a private copy, in the test's own children, and runs it once.
trace_app() {
	cp "$FIRST" app
	start_tracer sdttrace -p "$BASHPID" --format json -c usdt:./app:deployed:work
	./app
}

expect_cut_short() {
	expect_counts "deployed:work $1"
	expect_text out '"partial":["overwritten"]'
	expect_text err 'results stop here'
}

@test "a program that is overwritten with cp between two runs" {
	cp "$FIRST" app
	trace_command sdttrace -c usdt:./app:deployed:work -- sh -c "./app; cp $SECOND app; ./app"
	expect_text target "$UNHARMED"
	expect_cut_short 100
}

@test "a library that is overwritten between two loads: named, found late, or probed for all" {
	for probe in usdt:./lib.so:deployed:work usdt:deployed:work '--exact usdt:./lib.so:deployed:work'; do
		cp "$FIRST.so" lib.so
		# shellcheck disable=SC2086 # an option and a probe
		trace_command sdttrace -c $probe -- "$LIFECYCLE/redeploy" ./lib.so "$SECOND.so"
		expect_text target "$UNHARMED"
		expect_cut_short 100
	done
}

# bats test_tags=host
@test "the probes of other files go on" {
	cp "$FIRST" app
	trace_command sdttrace -c usdt:./app:deployed:work "usdt:$FX/app:app:when__enabled" -- \
		sh -c "./app; cp $SECOND app; $FX/app"
	expect_counts 'deployed:work 100' 'app:when__enabled 1'
	expect_equal "$(grep -c '"type":"row".*overwritten' out)" 1
}

@test "a stopped tracer wakes up for the writer" {
	trace_app
	kill -STOP "$TRACER"
	wait_until has_text "/proc/$TRACER/stat" ') T '
	cp "$SECOND" app
	expect_equal "$(./app)" "$UNHARMED"
	wait_for_text err 'has changed' "$TRACER"
	stop_tracer
	expect_cut_short 100
}

@test "a writer that changes nothing, and then one that does" {
	trace_app
	cp "$FIRST" app
	wait_for_text err 'probes are back' "$TRACER"
	./app
	cp "$SECOND" app
	expect_equal "$(./app)" "$UNHARMED"
	stop_tracer
	expect_cut_short 200
}

# bats test_tags=host
@test "the probes go back into a library of a running process" {
	cp "$FAULTS/storm" "$FAULTS/libstorm.so" .
	start_target ./storm burst 5
	start_tracer sdttrace -p "$TARGET" --format json -c usdt:storm:program usdt:storm:library
	: >>libstorm.so
	wait_for_text err 'probes are back' "$TRACER"
	release_target
	wait_for_text target DONE "$TARGET"
	stop_tracer
	expect_counts 'storm:program 5' 'storm:library 5'
	release_target
	await "$TARGET"
}

# bats test_tags=host
@test "chmod, a link and a rename cost no hits" {
	trace_app
	chmod 700 app
	ln app other
	mv other moved
	./app
	stop_tracer
	expect_counts 'deployed:work 200'
	expect_no_text out overwritten
}

# bats test_tags=host
@test "a file that is replaced by a new one draws a warning" {
	trace_app
	install "$SECOND" app
	expect_equal "$(./app)" "$UNHARMED"
	wait_for_text err 'was replaced' "$TRACER"
	stop_tracer
	expect_counts 'deployed:work 100'
}

# bats test_tags=host
@test "so does one that is moved away first" {
	trace_app
	mv app app.old
	cp "$SECOND" app
	expect_equal "$(./app)" "$UNHARMED"
	stop_tracer
	expect_text err './app was replaced'
	expect_counts 'deployed:work 100'
}

# bats test_tags=host
@test "so does a new target for a symbolic link that was typed, even if the program was running already" {
	mkdir old new
	cp "$FX/app" old/app
	cp "$FX/app" new/app
	ln -s old current
	start_target ./current/app
	for pid in "$BASHPID" "$TARGET"; do
		ln -sfn old current
		start_tracer sdttrace -p "$pid" --no-follow -c usdt:./current/app:app:when__enabled
		ln -sfn new current
		stop_tracer
		expect_text err './current/app was replaced'
	done
}

# bats test_tags=host
@test "a file that is moved away and back, or copied, is not taken for replaced" {
	trace_app
	mv app away
	cp away copy
	mv away app
	./app
	stop_tracer
	expect_no_text err 'was replaced'
	expect_counts 'deployed:work 200'
}

@test "touch works, and the file is still guarded after it" {
	trace_app
	touch app
	wait_until is_leased
	cp "$SECOND" app
	expect_equal "$(./app)" "$UNHARMED"
	stop_tracer
	expect_cut_short 100
}

is_leased() {
	grep -q "LEASE *ACTIVE *READ *$TRACER " /proc/locks
}

# bats test_tags=host
@test "an open that will not wait works when it is tried again" {
	trace_app
	wait_until dd if="$SECOND" of=app oflag=nonblock status=none
	expect_equal "$(./app)" "$UNHARMED"
	stop_tracer
	expect_cut_short 100
	expect_text err O_NONBLOCK
}

@test "a file that is open for writing already draws a warning, and loses its probes at the first write" {
	cp "$FIRST" app
	exec {writer}>>app
	start_tracer sdttrace -p "$BASHPID" --format json -c usdt:./app:deployed:work
	expect_text err 'cannot guard' 'open for writing'
	cp "$SECOND" app
	wait_for_text err 'changed before its probes could be taken off' "$TRACER"
	stop_tracer
	exec {writer}>&-
	expect_cut_short 0
}

# bats test_tags=host
@test "so does one that the tracer may not lease" {
	cp "$FIRST" app
	chown nobody app
	start_tracer setpriv --bounding-set -lease sdttrace -p "$BASHPID" --format json -c usdt:./app:deployed:work
	expect_text err 'cannot guard' CAP_LEASE
	./app
	cp "$SECOND" app
	wait_for_text err 'changed before its probes could be taken off' "$TRACER"
	expect_equal "$(./app)" "$UNHARMED"
	stop_tracer
	expect_cut_short 100
}

@test "on overlayfs, from below and from above" {
	mkdir layers
	for layer in lower upper; do
		# shellcheck disable=SC2016 # for the inner shell
		exits 0 unshare --mount sh -c 'mount -t tmpfs layers layers && cd layers && mkdir lower upper work merged &&
			cp "$0" "$2/app" && mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay merged &&
			cd merged && exec sdttrace --format json -c usdt:./app:deployed:work -- \
			sh -c "./app >&2; cp $1 app; ./app >&2"' "$FIRST" "$SECOND" "$layer"
		expect_text err "$UNHARMED"
		expect_cut_short 100
	done
}

# bats test_tags=host
@test "a killed tracer leaves no lease" {
	trace_app
	is_leased
	kill -KILL "$TRACER"
	await "$TRACER" 137
	dd if="$SECOND" of=app oflag=nonblock status=none
	expect_equal "$(./app)" "$UNHARMED"
}

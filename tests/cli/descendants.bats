#!/usr/bin/env bats
# Descendants that outlive the target: a warning names them, and --wait-children waits for them.

load helpers

DAEMON=$BUILD/fixtures/lifetime/daemon

# launch_daemon FORKS TRACER OPTION...: $TARGET is then the tracer, and $T/target has its messages too.
launch_daemon() {
	start_target "$2" --format json -o out "${@:3}" -- "$DAEMON" "$1"
	release_target
	wait_for_orphan
}

wait_for_orphan() {
	wait_until has_text target $'\nWAITING'
	[[ $(<target) =~ ORPHAN\ ([0-9]+) ]]
	ORPHAN=${BASH_REMATCH[1]}
}

@test "a command that leaves a daemon behind draws a warning" {
	launch_daemon 2 sdttrace usdt:daemon:hit
	await "$TARGET" 3
	release_target
	expect_match target 'warning: the target has ended, but [^:]*\(daemon\).*--wait-children'
	expect_records event probe daemon:hit
}

@test "--wait-children follows a chain of forks to its end, and keeps the command's status" {
	launch_daemon 50 sdttrace usdt:daemon:hit --wait-children
	release_target
	await "$TARGET" 3
	expect_truth probe
	expect_no_text target warning
}

# bats test_tags=host
@test "with -p, the daemon is named, or waited for" {
	start_target "$DAEMON" 1
	start_tracer sdttrace -p "$TARGET" --format json usdt:daemon:hit --wait-children -o waited
	local waiter=$TRACER
	start_tracer sdttrace -p "$TARGET" --format json usdt:daemon:hit
	release_target
	await "$TARGET" 3
	await "$TRACER"
	wait_for_orphan
	release_target
	expect_text err "descendant $ORPHAN (daemon) still runs"
	await "$waiter"
	mv waited out
	expect_truth probe
}

# bats test_tags=host
@test "stateprof and functrace wait too, and Ctrl-C ends the wait" {
	launch_daemon 1 functrace -c --ip sys_exit_group --backend syscall --wait-children
	release_target
	await "$TARGET" 3
	expect_counts 'sys_exit_group 2'
	launch_daemon 1 stateprof --mark pid@usdt:daemon:hit --wait-children
	kill -INT "$TARGET"
	await "$TARGET" 3
	kill -0 "$ORPHAN"
	release_target
}

# bats test_tags=guest
@test "a command that only times a trace of the whole machine is waited for likewise" {
	launch_daemon 2 sdttrace -a "usdt:$DAEMON:daemon:hit" --wait-children
	release_target
	await "$TARGET" 3
	expect_truth probe
}

# bats test_tags=host
@test "children that have ended, and a process that -p names beside a command, draw no warning" {
	trace_command sdttrace -c "usdt:$FX/app:app:plain" -- sh -c "$FX/app | cat"
	expect_no_text err descendant
	start_target "$FX/app"
	trace_command sdttrace -c usdt:app:plain -p "$TARGET" -- true
	expect_no_text err descendant
	trace_command sdttrace -c usdt:app:plain -p "$TARGET" --wait-children -- true
}

# bats test_tags=host
@test "--wait-children is refused where there is nothing to wait for" {
	exits 2 sdttrace "usdt:$DAEMON:daemon:hit" --wait-children
	expect_refusal 'needs a process' '-p PID'
	exits 2 sdttrace usdt:daemon:hit --wait-children --no-follow -- "$DAEMON"
	expect_refusal --no-follow
	exits 2 sdttrace usdt:daemon:hit -c --wait-children --pin pins --detach -- "$DAEMON"
	expect_refusal --detach
}

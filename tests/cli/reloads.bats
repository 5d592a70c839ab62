#!/usr/bin/env bats
# A small file from lld or mold is loaded a second time, by a process that outlives the trace. Nothing may stay in it.
# A failure leaks a uprobe in the kernel, so these run only in guests.
# bats file_tags=guest

load helpers

LIFECYCLE=$BUILD/fixtures/lifecycle

# trace_and_leave FILE COMMAND...: traces the command until it says READY. Sets $COMMAND to its pid.
trace_and_leave() {
	start_target sdttrace -c -o out --format json "usdt:$1:tiny:hit" -- "${@:2}"
	kill -TERM "$TARGET"
	await "$TARGET"
	[[ $(<target) =~ pid\ ([0-9]+)\)\ is\ still\ running ]]
	COMMAND=${BASH_REMATCH[1]}
}

# expect_nothing_left FILE: in each of the semaphore's copies, of which a file that is small enough has over two.
expect_nothing_left() {
	[[ $(readelf -SW "$1") =~ \.probes\ +PROGBITS\ +[0-9a-f]+\ ([0-9a-f]+) ]]
	"$LIFECYCLE/read_copies" "$COMMAND" "${1##*/}" "0x${BASH_REMATCH[1]}" >copies
	kill "$COMMAND"
	expect_match copies '^(0 ){3,}$'
	dmesg >kernel
	expect_no_text kernel 'ref_ctr'
}

@test "a program that execs itself" {
	for file in "$LIFECYCLE"/tiny-{lld,mold}; do
		trace_and_leave "$file" "$file" "$file" "$file"
		expect_counts 'tiny:hit 3'
		expect_nothing_left "$file"
	done
}

@test "a program that comes back by way of another" {
	file=$LIFECYCLE/tiny-lld
	trace_and_leave "$file" "$file" /usr/bin/env "$file"
	expect_counts 'tiny:hit 2'
	expect_nothing_left "$file"
}

@test "a library that is unloaded and loaded again" {
	for file in "$LIFECYCLE"/tiny-{lld,mold}.so; do
		trace_and_leave "$file" "$LIFECYCLE/tiny_loader" "$file" 3
		expect_counts 'tiny:hit 3'
		expect_nothing_left "$file"
	done
}

@test "an exec that fails leaves the semaphores down, with a warning" {
	file=$LIFECYCLE/tiny-lld
	trace_and_leave "$file" "$file" ./absent
	expect_text target 'lowered for an exec'
	expect_nothing_left "$file"
}

#!/usr/bin/env bats
# .ci/check-bpf-stack, which `make lint-bpf` runs, on small programs at and just past the verifier's limits.
# bats file_tags=x86

load helpers

CHAINS=$BUILD/fixtures/bpf-stack

# check STATUS CHAIN FUNCTION BYTES
check() {
	exits "$1" "$TOP/.ci/check-bpf-stack" "$3" "$4" "$CHAINS/$2".{s,su}
}

# bats test_tags=host
@test "a chain at both limits passes, and one more frame or word fails, through a callback too" {
	check 0 full first 0
	expect_match out 'program +8 +512 +6 frames, 448 bytes'
	check 1 too-deep first 0
	expect_text err 'more than 8 frames: program (32) > first (32) > callback (32)'
	check 1 too-large first 0
	expect_text err '544 bytes of stack, more than 512' 'last (320)'
}

# bats test_tags=host
@test "it fails if the named function has no room for one more call, or is never called" {
	check 0 full first 448
	check 1 full first 449
	expect_text err 'fewer than 449 bytes left for a call from first'
	check 1 full last 0
	expect_text err 'no frame left for a call from last'
	check 1 full renamed 0
	expect_text err 'no program calls renamed'
}

# load_chain STATUS CHAIN
load_chain() {
	# shellcheck disable=SC2016 # for the inner shell
	exits "$1" unshare --mount sh -c 'mount -t bpf bpf /sys/fs/bpf && bpftool prog load "$1" /sys/fs/bpf/chain' \
		sh "$CHAINS/$2.o"
}

# bats test_tags=guest
@test "the verifier of Linux 6.1 draws the line in the same place" {
	! kernel_at_least 6 2 || skip "later kernels round frames less"
	load_chain 0 full
	load_chain 255 too-deep
	expect_match err 'call stack of [0-9]+ frames is too deep'
	load_chain 255 too-large
	expect_text err 'combined stack size of 8 calls is 544'
}

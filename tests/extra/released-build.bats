#!/usr/bin/env bats
# What the stored samples cannot show, against a build of the first release. That is made once, in the cache.
# bats file_tags=host

load ../cli/helpers
# shellcheck source=../cli/pins.bash
TOP=${BATS_TEST_DIRNAME%/tests/*} && source "$TOP/tests/cli/pins.bash"
# shellcheck source=../released/released.bash
source "$TOP/tests/released/released.bash"

has_history() {
	git -C "$TOP" cat-file -e "$RELEASE^{commit}" 2>/dev/null
}

setup_file() {
	! has_history || build_release
}

needs_release() {
	has_history || skip "needs commit $RELEASE in the git history"
	cp "$PROGRAMS/shop" shop
}

# run_with BUILD-FOLDER COMMAND-LINE
run_with() {
	PATH=$1/bin:$PATH run_line "$2"
}

check_sample() {
	expect_kept fields "fresh/json/$1.json" "$SAMPLES/json/$1.json"
	expect_kept fields "$SAMPLES/json/$1.json" "fresh/json/$1.json"
}

@test "the stored samples are what the release gives" {
	needs_release
	exits 0 "$CASES/make-samples" fresh
	for sample in include read_pinned.c options pins/{counts,keys,overflow,state,detached,calls}.rows; do
		diff -r "$SAMPLES/$sample" "fresh/$sample"
	done
	each_case json-commands check_sample
}

# These pins have their BTF, links and programs, which a stored one lacks.
check_pin() {
	run_with "$writer" "$2"
	run_with "$RELEASED/build" "tracepin show bpf/$1 --format json -o released.json"
	run_with "$BUILD" "tracepin show bpf/$1 --format json -o today.json"
	expect_kept values released.json today.json
	expect_equal "$(wc -l <today.json)" "$(wc -l <released.json)"
	run_with "$remover" "tracepin remove bpf/$1"
	expect_no_pins
}

@test "both read the release's pins alike, and today's tracepin removes them" {
	needs_release
	writer=$RELEASED/build remover=$BUILD
	each_case pin-commands check_pin
}

@test "both read today's pins alike, and the release's tracepin removes them" {
	needs_release
	writer=$BUILD remover=$RELEASED/build
	each_case pin-commands check_pin
}

@test "a marker cache that is still true of its file is used as it is, by either" {
	needs_release
	for writer in "$RELEASED/build" "$BUILD"; do
		rm -rf cache
		run_with "$writer" 'sdttrace --scan shop'
		cp cache/probekit/markers written
		for reader in "$RELEASED/build" "$BUILD"; do
			run_with "$reader" 'sdttrace -l --format json'
			expect_records probe 'probe file' shop:{never,order__done,order__start,sale}" $T/shop"
			cmp written cache/probekit/markers
		done
	done
}

#!/usr/bin/env bats
# The last line of `make test`.
# bats file_tags=host,x86

load helpers

# log KERNEL LINE...
log() {
	printf '%s\n' "${@:2}" >"$1"
}

# expect_tally STATUS LAST-LINE AWK-ARGUMENT...
expect_tally() {
	exits "$1" awk -f "$TOP/tests/run-tally.awk" "${@:3}"
	expect_equal "$(tail -n 1 out)" "$2"
}

@test "a missing result, a bad exit and a crashed guest are failures" {
	log host 'suite map_test' 1..3 'ok 1 - a' 'exit 139' 'suite leaky_test' 1..1 'ok 1 - b' 'exit 1' 'finished 0'
	log 6.1 'suite bats' 1..3 'ok 1 c in 5ms' 'not ok 2 d in 9ms # timeout after 60s' 'finished 125'
	log 6.12 'finished 125'
	expect_tally 1 '3 passed, 6 failed, 0 skipped' host 6.1 6.12
}

@test "a test that every kernel skips is a failure" {
	log host 'suite bats' 1..2 'ok 1 a in 1ms # skip needs fentry' 'ok 2 b in 1ms # skip needs luck' 'exit 0' 'finished 0'
	log 6.1 'suite bats' 1..2 'ok 1 a in 7ms' 'ok 2 b in 8ms # skip needs luck' 'exit 0' 'finished 0'
	expect_tally 1 '1 passed, 1 failed, 1 skipped' -v everywhere=1 host 6.1
	expect_tally 0 '1 passed, 0 failed, 3 skipped' host 6.1
}

# Writes chance.bats, whose tests fail once, fail always, and pass.
write_chance_tests() {
	printf '%s\n' "BATS_TEST_NAME_PREFIX='chance: '" \
		"@test \"fails once (at first)\" { [ -e '$T/tried' ] || (touch '$T/tried' && false); }" \
		'@test "fails always" { false; }' '@test "passes" { true; }' >chance.bats
}

# run_chance_tests RETRIES: in an environment that has nothing of the bats that runs this file. After a
# failure, bats 1.11 waits out its time limit.
run_chance_tests() {
	env -i PATH=/usr/bin:/bin TEST_TIMEOUT=5 TEST_RETRIES="$1" "$TOP/tests/run-here" "$T/chance.bats" >host 3>&- 4>&-
	echo "finished $?" >>host
}

@test "a test that passes on its second run is named as flaky, and one that fails again has failed" {
	write_chance_tests
	run_chance_tests 2
	expect_tally 1 '1 passed, 1 failed, 0 skipped, 1 flaky' host
	expect_text out 'FLAKY host: chance: fails once (at first)' 'FAILED host: chance: fails always'
}

@test "with more failures than TEST_RETRIES, none is run again" {
	write_chance_tests
	run_chance_tests 1
	expect_tally 1 '1 passed, 2 failed, 0 skipped' host
}

@test "nor is any after a sanitizer's report" {
	write_chance_tests
	echo '@test "overflows" { echo "ERROR: AddressSanitizer: heap-buffer-overflow" && false; }' >>chance.bats
	run_chance_tests 3
	expect_tally 1 '1 passed, 3 failed, 0 skipped' host
}

@test "a second run excuses only its own kernel's failure, and not by a skip" {
	log host 'suite bats' 1..1 'not ok 1 a in 1ms' 'exit 1' 'suite retry' 1..1 'ok 1 a in 1ms' 'exit 0' 'finished 0'
	log 6.1 'suite bats' 1..1 'not ok 1 a in 1ms' 'exit 1' 'suite retry' 1..1 'ok 1 a in 1ms # skip' 'exit 0' 'finished 0'
	expect_tally 0 '0 passed, 0 failed, 0 skipped, 1 flaky' host
	expect_tally 1 '0 passed, 1 failed, 0 skipped, 1 flaky' host 6.1
}

# Adds up the logs that tests/run keeps, one a kernel. Whatever did not report a result has failed.
# With `everywhere` set, all the kernels were tried, so a test that each of them skipped has failed too.
# A test that failed, and then passed in a suite called `retry`, is flaky: it is named, and does not fail the run.

function fail(what, count) {
	failed += count
	failures[++failure_count] = what
}

function end_suite(status,    missing) {
	missing = planned - reported
	if (missing > 0)
		fail(kernel ": " suite " gave no result for " missing " of its tests (status " status ")", missing)
	else if (!suite_failed && (status != 0 || !has_plan))
		fail(kernel ": " suite " ended with status " status (has_plan ? "" : " and ran nothing"), 1)
	suite = ""
}

function test_name(    name) {
	name = $0
	sub(/^(not )?ok [0-9]+ (- |# SKIP )?/, "", name)
	sub(/ # (skip|timeout).*/, "", name)
	sub(/ in [0-9]+ms$/, "", name)
	return suite == "bats" || suite == "retry" ? name : suite ": " name
}

FNR == 1 { kernel = FILENAME; sub(/.*\//, "", kernel) }
/^suite / { suite = $2; planned = reported = has_plan = suite_failed = 0 }
/^1\.\.[0-9]+$/ { planned += substr($0, 4); has_plan = 1 }
/^exit [0-9]+$/ { end_suite($2) }
/^finished [0-9]+$/ {
	finished++
	if (suite != "")
		end_suite("unknown")
	else if ($2 != 0)
		fail(kernel ": the run ended with status " $2, 1)
}
/^(not )?ok [0-9]/ {
	reported++
	if (suite == "retry") {
		if (/^ok/ && !/ # skip/)
			passed_on_retry[kernel ": " test_name()] = 1
		else
			suite_failed = 1
		next
	}
	if (/^ok .* # skip/ || /^(not )?ok [0-9]+ # SKIP/) {
		skips[test_name()]++
		next
	}
	ran[test_name()] = 1
	if (/^ok/) {
		passed++
	} else {
		suite_failed = 1
		fail(kernel ": " test_name(), 1)
	}
}

END {
	for (name in skips) {
		if (everywhere && !(name in ran))
			fail("skipped on every kernel: " name, 1)
		else
			skipped += skips[name]
	}
	if (finished < ARGC - 1)
		fail("a kernel's log is cut short", 1)
	if (passed + failed + skipped == 0)
		fail("no test ran", 1)
	for (i = 1; i <= failure_count; i++) {
		is_flaky = failures[i] in passed_on_retry
		print (is_flaky ? "FLAKY " : "FAILED ") failures[i]
		flaky += is_flaky
	}
	failed -= flaky
	printf "%d passed, %d failed, %d skipped%s\n", passed, failed, skipped, flaky ? ", " flaky " flaky" : ""
	exit failed > 0
}

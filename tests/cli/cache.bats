#!/usr/bin/env bats
# The marker cache.

load helpers

scan_a_copy() {
	mkdir -p tree/below
	cp "$FX/app" tree/below/app
	exits 0 sdttrace --scan tree
}

expect_cached() {
	exits 0 sdttrace -l --format json
	expect_records probe 'probe file' "app:"{plain,when__enabled,never}" $T/tree/below/app"
}

# bats test_tags=host
@test "--scan walks folders, and -l then lists the cache" {
	mkdir tree
	echo 'not ELF' >tree/notes
	scan_a_copy
	expect_cached
}

# bats test_tags=guest
@test "a cached marker needs no path, even after its file was rebuilt" {
	scan_a_copy
	for build in app app-rebuilt; do
		[ "$build" = app ] || cp "$FX/$build" tree/below/app
		start_tracer sdttrace -a --format json sdt_app:plain sdt_app:when__enabled
		tree/below/app </dev/null >target
		stop_tracer
		expect_truth 'probe values'
	done
}

# bats test_tags=host
@test "a file that now has other markers is noticed" {
	scan_a_copy
	cp "$FX/flood" tree/below/app
	exits 0 sdttrace -l --format json
	expect_no_text out app:plain
}

# bats test_tags=host
@test "a damaged cache is rebuilt" {
	scan_a_copy
	find cache -type f -exec truncate -s '<20' {} +
	scan_a_copy
	expect_cached
}

# bats test_tags=host
@test "root does not trust a cache that another user can write" {
	scan_a_copy
	chown -R nobody cache
	exits any sdttrace -l
	expect_no_text out app:plain
	expect_text err cache
	chown -R root cache
	chmod -R o+w cache
	exits any sdttrace -l
	expect_no_text out app:plain
	expect_text err cache
}

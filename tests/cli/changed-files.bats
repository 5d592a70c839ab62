#!/usr/bin/env bats
# The tracer reads files that others own, and must keep its names when they are rewritten.
# bats file_tags=host

load helpers

@test "rows keep their names when the program is truncated, or overwritten, after it has run" {
	for spoil in ': >app' 'tr -c X X <app >new; cat new >app'; do
		cp "$BUILD/fixtures/variants/copies-gcc" app
		trace_command sdttrace uprobe:./app:whole --by value -- sh -c "./app; $spoil"
		expect_equal "$(records row probe | uniq -c | xargs)" '10 whole'
		expect_text out '"value":9'
	done
}

@test "and when its debug file is" {
	objcopy --only-keep-debug "$BUILD/fixtures/variants/copies-gcc" app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug "$BUILD/fixtures/variants/copies-gcc" app
	trace_command sdttrace uprobe:./app:whole --by value,stack -- sh -c './app; : >app.debug; ./app'
	expect_equal "$(records row probe | sort -u)" whole
	expect_text out '"value":9'
}

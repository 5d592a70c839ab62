#!/usr/bin/env bats
# Markers in ordinary programs: events, counts and semaphores.

load helpers

semaphore_is() {
	[ "$(dd if="/proc/$TARGET/mem" bs=1 skip="$semaphore" count=2 status=none | od -An -tu2)" -eq "$1" ]
}

@test "the mysql provider from dtrace -h and -G gives every query, by argument name" {
	start_target "$FX/mysql"
	trace_target sdttrace 'usdt:mysql:*'
	expect_truth 'probe values'
	expect_match out '"query": ?"UPDATE stock SET sold = 1 WHERE id <= 4"'
	expect_match out '"matched": ?5'
	expect_records summary 'schema events lost' '1 36 0'
}

@test "a text event reads as perf script's does" {
	start_target "$FX/mysql"
	start_tracer sdttrace -p "$TARGET" usdt:mysql:update__start
	finish
	expect_match out "mysql +$TARGET +\[[0-9]{3}\] +[0-9]+\.[0-9]{6}: mysql:update__start: query=\"UPDATE [^\"]* <= 1\""
	expect_no_text out 'Tracing '
}

@test "counts are by probe, and a probe with no hits has 0" {
	start_target "$FX/app"
	trace_target sdttrace -c 'usdt:app:*'
	expect_counts 'app:plain 3' 'app:when__enabled 1' 'app:never 0'
	expect_text target 'SEMAPHORE 1'
}

@test "the semaphore is zero again after SIGKILL" {
	semaphore=$(nm "$FX/app-nopie" | awk '$3 == "app_when__enabled_semaphore" { print $1 }')
	semaphore=$((16#$semaphore))
	start_target "$FX/app-nopie"
	start_tracer sdttrace -p "$TARGET" usdt:app:when__enabled
	semaphore_is 1
	kill -KILL "$TRACER"
	await "$TRACER" 137
	wait_until semaphore_is 0
	release_target
	await "$TARGET"
	expect_text target 'SEMAPHORE 0'
}

@test "running programs from every linker, PIE or not, static and 32-bit" {
	local targets=() inputs=() variant i
	for variant in nopie static ${X86:+32 lld mold}; do
		TARGET_OUTPUT=$variant.out start_target "$FX/app-$variant"
		targets+=("$TARGET") inputs+=("$TARGET_INPUT")
	done
	start_tracer sdttrace -p "$(IFS=, && echo "${targets[*]}")" --format json 'usdt:app:*'
	for i in "${!targets[@]}"; do
		release_target "${inputs[i]}"
		await "${targets[i]}"
	done
	await "$TRACER"
	cat ./*.out >target
	expect_truth 'probe values'
}

@test "semaphores in launched programs, with lld, mold, 32 bits and no loader" {
	for variant in lld mold ${X86:+32} static; do
		echo "with app-$variant"
		trace_command sdttrace usdt:app:plain usdt:app:when__enabled -- "$FX/app-$variant"
		expect_truth 'probe values'
	done
}

@test "each site of a marker has its own operands" {
	trace_command sdttrace usdt:many:site -- "$FX/sites"
	expect_truth 'probe values'
}

@test "a marker at 3000 sites" {
	needs uprobe_multi
	trace_command sdttrace usdt:many:site -- "$FX/sites-3000"
	expect_truth 'probe values'
}

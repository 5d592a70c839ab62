#!/usr/bin/env bats
# Mistakes get a short message with the cause and the next step, before anything is attached or launched.
# bats file_tags=host

load helpers

@test "a mistyped marker gets its near match" {
	start_target "$FX/mysql"
	exits 2 sdttrace -p "$TARGET" usdt:mysql:update_start
	expect_refusal mysql:update_start mysql:update__start 'sdttrace -l'
	exits 2 sdttrace -p "$TARGET" usdt:nobody:home
	expect_refusal nobody:home
}

@test "a mistyped name is refused before the command runs" {
	exits 2 sdttrace usdt:app:plane -- "$FX/app"
	expect_refusal app:plain
	expect_no_text out READY
	exits 2 sdttrace "uprobe:$FX/functions:order_ad" -- "$FX/functions"
	expect_refusal order_add
	exits 2 functrace --ip sys_clsoe -- "$FX/app"
	expect_refusal sys_close
	expect_no_text out READY
}

@test "a process that does not exist" {
	local beyond_any_pid=4194305
	exits any sdttrace -p "$beyond_any_pid" usdt:app:plain
	((status == 1 || status == 2))
	expect_refusal "$beyond_any_pid"
}

@test "a command that does not exist" {
	exits any sdttrace usdt:app:plain -- ./absent
	((status != 0 && status < 128))
	expect_refusal absent
}

@test "without privilege, the message says what is needed" {
	share_with_nobody "$BUILD/bin/sdttrace" "$BUILD/bin/functrace" "$FX/app"
	exits 1 "${AS_NOBODY[@]}" ./sdttrace usdt:app:plain -- ./app
	expect_refusal
	expect_match err 'root|sudo|CAP_BPF'
	expect_no_text out READY
	exits 1 "${AS_NOBODY[@]}" ./functrace --ip sys_close -c -- ./app
	expect_refusal
	expect_match err 'root|sudo|CAP_BPF'
}

@test "bad options and values" {
	for mistake in --no-such-option '--format xml' '-d soon' '-n -1' '--print arg2' '--print nothing' usdt:; do
		echo "with $mistake"
		# shellcheck disable=SC2086 # an option and its value
		exits 2 sdttrace usdt:app:plain $mistake -- "$FX/app"
		expect_refusal
		expect_no_text out READY
	done
}

@test "a file that is missing, not ELF, or cut short" {
	printf '%0200d\n' 0 >text
	head -c 3000 "$FX/app" >short
	exits 2 sdttrace -l -x ./missing
	expect_refusal missing
	exits 2 sdttrace -l -x ./text
	expect_refusal text ELF
	exits 2 sdttrace -l -x ./short
	expect_refusal
	expect_match err 'cut short|truncated'
}

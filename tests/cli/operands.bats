#!/usr/bin/env bats
# Marker arguments: the operand grammar, strings and provider files.

load helpers

@test "every kind of operand in a PIE" {
	start_target "$FX/operands"
	trace_target sdttrace 'usdt:value:*' ${X86:+'usdt:symbol:*'} 'usdt:unreadable:*'
	expect_truth 'probe values'
	[ -n "$X86" ] || return 0
	expect_equal "$(grep -c '^sdttrace: warning: .*xmm0' err)" 1
	expect_match err 'sdttrace: warning: [^'$'\n'']*twin'
}

# bats test_tags=x86
@test "symbols and prelinked notes in a program that is not PIE" {
	trace_command sdttrace 'usdt:symbol:*' usdt:value:prelinked -- "$FX/operands-nopie"
	expect_truth 'probe values' '@(symbol:|value:prelinked)'
}

# bats test_tags=x86
@test "every kind of operand in a 32-bit program" {
	trace_command sdttrace 'usdt:value:*' 'usdt:symbol:*' 'usdt:unreadable:*' -- "$FX/operands-32"
	expect_truth 'probe values'
}

# bats test_tags=x86
@test "a stripped symbol is null with a warning, and the rest still works" {
	trace_command sdttrace usdt:symbol:global usdt:value:constants -- "$FX/operands-stripped"
	expect_records event 'probe values' 'value:constants -9 32 255' 'symbol:global null null null'
	expect_text err 'sdttrace: warning:' table
}

# bats test_tags=host
@test "an unreadable value is a question mark in text" {
	exits 0 sdttrace usdt:unreadable:vector -- "$FX/operands"
	expect_text out 'unreadable:vector: arg0=? arg1=6'
}

@test "strings on an untouched page, before an unmapped one, at a wild address, and with a length" {
	trace_command sdttrace 'usdt:text:*' --print 'str(arg0),str(arg0,arg1)' -- "$FX/strings"
	expect_records event 'probe values' 'text:cold untouched un' 'text:edge last bytes last' 'text:wild null null'
}

@test "a long string is cut at 256 bytes and marked, unless --strlen allows it" {
	trace_command sdttrace usdt:lengthy:text --print 'str(arg0)' -- "$FX/strings"
	[[ $(records event values truncated) =~ ^x{255,256}\ str\(arg0\)$ ]]
	trace_command sdttrace usdt:lengthy:text --print 'str(arg0)' --strlen 1024 -- "$FX/strings"
	[[ $(records event values truncated) =~ ^x{600}(\ absent)?$ ]]
}

# bats test_tags=host
@test "--provider names and types the arguments" {
	trace_command sdttrace usdt:text:cold usdt:text:edge --provider "$TOP/tests/fixtures/cli/strings.d" -- "$FX/strings"
	expect_records event 'values.word values.phrase values.prefix' 'untouched absent 2' 'absent last bytes 4'
}

# bats test_tags=host
@test "--print takes declared names, raw arguments and the context" {
	start_target "$FX/mysql"
	trace_target sdttrace usdt:mysql:query__start -n 1 --print user,arg1,pid,comm,arg0
	expect_records event 'values.user values.arg1 values.pid values.comm' "clerk 12 $TARGET mysql"
	[[ $(records event values.arg0) =~ ^[0-9]{6,}$ ]]
}

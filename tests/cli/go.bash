# shellcheck shell=bash
# Checks on the programs of tests/fixtures/go/build-ledger, in the folder $LEDGER. Each is run for several Go versions.

expect_go_arguments() {
	local kind
	for kind in symbols stripped pie cgo cgo-pie cgo-lld; do
		trace_command sdttrace add=uretprobe:main.add --print arg0,arg1,arg2,retval -- "$LEDGER/$kind"
		expect_truth 'probe values' add
	done
	for kind in stripped ${X86:+i386}; do
		trace_command sdttrace many=uprobe:main.many --print arg0,arg8,arg9,arg10 -- "$LEDGER/$kind"
		expect_truth 'probe values' many
	done
}

expect_go_assembly() {
	local kind
	for kind in stripped cgo-pie ${X86:+i386}; do
		trace_command sdttrace pair=uprobe:ledger/sums.pair --print arg0,arg1 -- "$LEDGER/$kind"
		expect_truth 'probe values' pair
	done
	trace_command sdttrace pair=uprobe:ledger/sums.pair.abi0 --print arg0,arg1 -- "$LEDGER/symbols"
	expect_truth 'probe values' pair
	trace_command sdttrace uprobe:ledger/sums.pair.wrapper --print arg0,arg1 -- "$LEDGER/stripped"
	expect_records event values '7 8'
	trace_command sdttrace -c uprobe:ledger/sums.pair -- "$LEDGER/symbols"
	expect_text err 'direct calls of ledger/sums.pair.abi0 are not counted'
}

expect_go_unreadable() {
	trace_command sdttrace uretprobe:ledger/sums.pair --print retval -- "$LEDGER/stripped"
	expect_records event values null null
	trace_command sdttrace -c uprobe:runtime.memmove --by arg0 -- "$LEDGER/stripped"
	expect_text err 'registers or the stack'
	[ -n "$X86" ] || return 0
	trace_command sdttrace uretprobe:main.add --print retval -- "$LEDGER/i386"
	expect_text err 'returned on the stack'
}

expect_cgo_arguments() {
	local address
	address=$(nm "$LEDGER/cgo-symbols" | sed -n 's/ T c_sum$//p')
	trace_command sdttrace c=uprobe:c_sum --print arg0,arg1 -- "$LEDGER/cgo-symbols"
	expect_truth 'probe values' c
	trace_command sdttrace "c=uprobe:$LEDGER/cgo:0x$address" --print arg0,arg1 -- "$LEDGER/cgo"
	expect_truth 'probe values' c
	for kind in cgo cgo-symbols; do
		trace_command sdttrace c=uprobe:main._Cfunc_c_sum --print arg0,arg1 -- "$LEDGER/$kind"
		expect_truth 'probe values' c
	done
}

expect_go_stacks() {
	local kind
	for kind in stripped pie cgo-pie; do
		exits 0 sdttrace --format folded -o folded -g uprobe:main.add -- "$LEDGER/$kind"
		expect_text folded 'runtime.main;main.main;main.post;main.add 1'
	done
}

#!/usr/bin/env bats
# --classifier: a user's BPF function as a source of state.

load helpers
load labels

# count_hits OBJECT [OPTION...]
count_hits() {
	trace_command sdttrace usdt:tagged:hit --classifier "$1" --by state "${@:2}" -- "$LX/tagged" hits
}

# expect_refused NAME TEXT...
expect_refused() {
	exits 2 stateprof --classifier "$LX/refused-$1.o" -- "$LX/tagged" hits
	expect_refusal "refused-$1.o" "${@:2}"
	expect_no_text out READY
}

line_of() {
	echo "refused.bpf.c:$(sed -n "/the line of $1/=" "$TOP/tests/fixtures/labels/refused.bpf.c")"
}

@test "1:2:5 is measured within 2 points" {
	start_target "$LX/tagged" spin
	profile_spin --classifier "$LX/NAME.o"
	expect_shares out
}

@test "it has its own maps, variables, functions and CO-RE" {
	count_hits "$LX/EVERYTHING.o"
	expect_records row key 0:1:1:106 1:1:2:106 2:{1:3,2:4}:106 3:{1:5,2:6,3:7,4:8,5:9}:106
}

@test "it serves each way to trace a kernel function" {
	backends=(syscall)
	! has kprobes || backends+=(kprobe)
	! has fentry || backends+=(fentry)
	for backend in "${backends[@]}"; do
		start_target "$LX/tagged" hits
		trace_target functrace sys_close --backend "$backend" --classifier "$LX/SWITCH.o" --by state
		expect_records row 'key count' 'IDLE 1' 'PARSE 1' 'PLAN 2' 'EXECUTE 5'
	done
}

@test "a loop that goes on too long is cut short, and the state is then unknown" {
	count_hits "$LX/LOOP.o"
	expect_records row 'key count' '11 1' '2011 1' '4011 2' 'unknown 5'
}

@test "threads that were already asleep are classified by their own memory" {
	profile_sleepers "$LX/tagged" sleep --classifier "$LX/NAME.o"
	expect_waits PARSE PLAN EXECUTE
}

@test "every kind of source can be in one trace, with gates and waits" {
	! in_guest || ! kernel_at_least 6 2 || skip 'it is slow to verify, and Linux 6.1 is the strictest'
	start_target "$TENANTS/tenants" linger
	trace_target stateprof -x "$LX/tagged" -x "$TENANTS/tenants" --classifier "$LX/NAME.o" --tag tenant,trace_id \
		--watch stage --mark arg0@uprobe:main.begin --phase busy=uprobe:main.begin,uprobe:main.end \
		--within uprobe:main.inside --wall
	records row key >keys
	expect_match keys 'unknown/none/none/unknown/1/busy'
}

@test "the verifier's rejection is shown at the source line" {
	expect_refused DEREFERENCE "$(line_of DEREFERENCE)" 'return *(int *)' 'invalid mem access'
	expect_refused OVERRUN "$(line_of OVERRUN)" 'probekit_read(sample'
}

# bats test_tags=guest
@test "too much stack is refused" {
	kernel_at_least 6 13 && skip 'each function has a stack of its own'
	expect_refused STACK '256 bytes of stack'
}

# bats test_tags=host,x86
@test "the header's example compiles with no other header, and runs" {
	{
		echo '#include <probekit/classifier.h>'
		sed -n '/^ \*\tPROBEKIT_VARIABLE/,/^ \*\t}/s/^ \*//p' "$TOP/include/probekit/classifier.h"
	} >pool.bpf.c
	clang -O2 -g -target bpf -nostdinc -I "$TOP/include" -Wall -Wextra -Werror -c pool.bpf.c
	count_hits pool.bpf.o
	expect_records row 'key count' 'exhausted 2' 'free 7'
}

# bats test_tags=host
@test "an object that was built with version 1 of the header runs" {
	count_hits "$TOP/tests/released/classifier-1.o"
	expect_records row key 0:1:1:106 1:1:2:106 2:{1:3,2:4}:106 3:{1:5,2:6,3:7,4:8,5:9}:106
	count_hits "$TOP/tests/released/classifier-1-table.o"
	expect_records row 'key count' 'IDLE 1' 'PARSE 1' 'PLAN 2' 'EXECUTE 5'
}

# bats test_tags=host
@test "a state is a text, a table's string, a number or its label; and it joins other sources and filters" {
	echo '3 third' >labels
	count_hits "$LX/RESULTS.o" --labels labels
	long=$(printf '0123456789abcdef%.0s' {1..8})
	expect_records row 'key count' 'unknown 1' "${long:0:127}... 1" '2 2' 'third 5'
	count_hits "$LX/no-lines.o" --watch stage -f 'state ~ "P*"'
	expect_records row 'key count' 'PARSE/1 1' 'PLAN/2 2'
}

# bats test_tags=host
@test "the examples classify their programs" {
	trace_command stateprof -F 1999 --classifier "$BUILD/examples/server.bpf.o" -f 'state != "none" && state != "unknown"' \
		-- "$BUILD/examples/server"
	expect_records row key GET POST upload retry admin
	for program in tagged tagged-descriptors; do
		trace_command sdttrace usdt:tagged:hit --classifier "$BUILD/examples/custom_labels.bpf.o" --by state -- \
			"$LX/$program" hits
		expect_records row 'key count' 'none 1' 'PARSE 1' 'PLAN 2' 'EXECUTE 5'
	done
}

# bats test_tags=host
@test "a packaged server is classified by the variables that it exports" {
	start_postgres
	start_tracer sdttrace -p "$POSTMASTER" usdt:postgresql:query__start --classifier "$LX/POSTGRES.o" --by state \
		--format json
	sql 'SELECT 1' 'SELECT 2' 'VACUUM pg_am' >/dev/null
	stop_tracer
	expect_records row 'key count' 'SELECT 2' 'VACUUM 1'
}

# bats test_tags=host
@test "what is not known to be harmless is refused, with the cause" {
	expect_refused ABSENT 'has no classifier'
	expect_refused VERSION 'version 2'
	expect_refused MISSING 'no variable pol' 'did you mean pool'
	expect_refused PROPRIETARY 'license "Proprietary"'
	expect_refused PROGRAM 'a program of its own' raw_tp/sys_enter
	expect_refused SECTION .struct_ops
	expect_refused PINNED 'pinned map kept'
	expect_refused RING 'map kept' ringbuf
	expect_refused HUGE '256 MB'
	expect_refused POINTER 'a pointer in its data'
	expect_refused EXTERN 'extern control'
	expect_refused KFUNC 'extern bpf_rcu_read_lock'
	expect_refused WRITE 'bpf_probe_write_user()'
	expect_refused SIGNAL 'bpf_send_signal()'
	expect_refused HIDDEN 'bpf_send_signal_thread()'
	expect_refused FUTURE 'helper 999'
	expect_refused NESTED 'bpf_loop() from a callback'
	expect_refused PRINT 'bpf_trace_printk()'
	exits 2 stateprof --classifier "$LX/tagged" -- true
	expect_refusal 'is not a BPF object'
	exits 2 stateprof --classifier "$LX/POOL.o" --classifier "$LX/NAME.o" -- "$LX/tagged"
	expect_refusal 'only one'
}

# bats test_tags=host
@test "damage that only libbpf reads is refused or harmless" {
	RANDOM=1
	read -r start size < <(readelf -SW "$LX/EVERYTHING.o" | sed -En 's/.* \.BTF +PROGBITS +[0-9a-f]+ (\w+) (\w+) .*/0x\1 0x\2/p')
	refused=0
	for _ in {1..12}; do
		cp "$LX/EVERYTHING.o" damaged.o
		printf '\377\377\377' | dd of=damaged.o bs=1 seek=$((start + RANDOM % (size / 3))) conv=notrunc status=none
		exits any sdttrace usdt:tagged:hit --classifier damaged.o --by state -- "$LX/tagged" hits
		((status == 0)) || expect_equal "$status" 2
		((status == 0)) || expect_refusal damaged.o
		refused=$((refused + (status == 2)))
	done
	((refused))
}

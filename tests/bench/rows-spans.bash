# Unfinished spans: the blocks that a program has not freed, with their sizes and stacks.

ALLOCATIONS=10000

# bpftrace replaces the return address, as --returns kernel does. By default Probekit does so only where that is safe.
leak_trial() {
	local program=$PWD/workload leaked=$((ALLOCATIONS / 100)) returns=auto
	start_workload churn "$ALLOCATIONS"
	case $1 in
	probekit*)
		[ "$1" = probekit ] || returns=kernel
		start_tracer sdttrace -p "$TARGET" uretprobe:allocate --end uprobe:release --match retval,arg0 \
			--unfinished only --by stack --sum arg0:u64 --returns "$returns"
		;;
	bpftrace)
		start_tracer bpftrace -p "$TARGET" -e "
			uprobe:$program:allocate { @size[tid] = arg0 }
			uretprobe:$program:allocate { @bytes[retval] = @size[tid]; @stack[retval] = ustack; delete(@size[tid]) }
			uprobe:$program:release { delete(@bytes[arg0]); delete(@stack[arg0]) }"
		;;
	esac
	finish_workload
	if [ "$1" = bpftrace ]; then
		(($(grep -c '^@bytes' out) == leaked)) || fail_trial "it did not find $leaked blocks"
	else
		expect_count "$leaked"
	fi
}

row_leak() {
	heading "find outstanding blocks by stack; the target's time for each block that it allocates and frees"
	interleave 9 leak_trial probekit probekit-uretprobe bpftrace
	figure ns probekit
	figure ns bpftrace
	ratio ns probekit bpftrace
	ratio ns probekit-uretprobe bpftrace
}

# Kernel tracepoints. raw_syscalls:sys_enter is an ordinary tracepoint that the workload can fire at will.

TRACEPOINT_HITS=1000000
STREAMED_TRACEPOINT_HITS=200000

# The workload makes a few other system calls, which the peers count too.
# shellcheck disable=SC2153 # trial.bash sets CONTENDER
expect_at_least() {
	local count
	[ "$CONTENDER" != untraced ] || return 0
	count=$(reported_count)
	((count >= $1 && count < $1 + 100)) || fail_trial "it counted $count, not $1"
}

counted_tracepoint_trial() {
	local name=raw_syscalls:sys_enter
	start_workload close "$TRACEPOINT_HITS"
	case $1 in
	probekit) start_tracer functrace -p "$TARGET" -c "tracepoint:$name" ;;
	probekit-filter) start_tracer functrace -p "$TARGET" -c "tracepoint:$name" -f 'id == 3' ;;
	bpftrace) start_tracer bpftrace -e "tracepoint:$name /pid == $TARGET/ { @ = count() }" ;;
	bpftrace-filter) start_tracer bpftrace -e "tracepoint:$name /pid == $TARGET && args->id == 3/ { @ = count() }" ;;
	perf) start_tracer perf stat -x , -p "$TARGET" -e "$name" "${UNTIL_STOPPED[@]}" ;;
	perf-filter) start_tracer perf stat -x , -p "$TARGET" -e "$name" --filter 'id == 3' "${UNTIL_STOPPED[@]}" ;;
	esac
	finish_workload
	expect_at_least "$TRACEPOINT_HITS"
}

row_tracepoint() {
	local contender
	heading "count a tracepoint; the target's time for each system call"
	interleave 9 counted_tracepoint_trial untraced {probekit,bpftrace,perf}{,-filter}
	for contender in untraced {probekit,bpftrace,perf}{,-filter}; do
		figure ns "$contender"
	done
	ratio ns probekit bpftrace 1
	ratio ns probekit perf 1
	ratio ns probekit-filter bpftrace-filter 1
	ratio ns probekit-filter perf-filter 1
}

# A peer that drops events spares its target their cost, so each gets a buffer that holds them all.
streamed_tracepoint_trial() {
	local name=raw_syscalls:sys_exit count
	start_workload close "$STREAMED_TRACEPOINT_HITS"
	case $1 in
	probekit) start_tracer functrace -p "$TARGET" "tracepoint:$name" ;;
	bpftrace)
		BPFTRACE_PERF_RB_PAGES=8192 start_tracer bpftrace -e \
			"tracepoint:$name /pid == $TARGET/ { printf(\"%s %d %d %llu %d %d\\n\", comm, tid, cpu, nsecs, args->id, args->ret) }"
		;;
	perf) start_tracer perf record -N -m 8192 -o samples -p "$TARGET" -e "$name" "${UNTIL_STOPPED[@]}" ;;
	esac
	finish_workload
	case $1 in
	probekit) expect_at_least "$STREAMED_TRACEPOINT_HITS" ;;
	perf)
		count=$(perf_samples samples)
		((count >= STREAMED_TRACEPOINT_HITS)) || fail_trial "it recorded $count"
		;;
	esac
}

row_tracepoint_stream() {
	local contender
	heading "stream a tracepoint with its fields; the target's time for each system call"
	interleave 9 streamed_tracepoint_trial untraced probekit bpftrace perf
	for contender in untraced probekit bpftrace perf; do
		figure ns "$contender"
	done
	ratio ns probekit bpftrace 1
	ratio ns probekit perf 1
}

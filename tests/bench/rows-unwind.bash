# Stacks that are unwound in the kernel. The row `sample` has their memory.

DEEP_HITS=200000

deep_stack_trial() {
	start_workload deep "$DEEP_HITS"
	case $1 in
	floor) start_tracer floor workload hit ;;
	probekit) start_tracer sdttrace -p "$TARGET" usdt:bench:hit --by stack --format folded ;;
	perf-dwarf)
		add_perf_marker
		# Its default of 8 KiB would not hold this stack. The copies are thrown away, which spares it the disk.
		start_tracer perf record -q -N -B --no-bpf-event -o /dev/null -p "$TARGET" -e "$PERF_GROUP:hit" \
			--call-graph dwarf,20000 "${UNTIL_STOPPED[@]}"
		;;
	esac
	finish_workload
	remove_perf_probes
	[ "$1" = probekit ] || return 0
	expect_count "$DEEP_HITS"
	record cut "$(awk '!/^_start;/ { cut += $NF } END { print cut + 0 }' out)"
	record frames "$(awk -F ';' '{ print NF }' out | sort -n | tail -n 1)"
}

row_stacks() {
	heading "count a marker by a deep stack with no frame pointers; the target's time for each hit"
	interleave 7 deep_stack_trial floor probekit perf-dwarf
	figure frames probekit
	worst cut probekit 0
	figure ns floor
	ratio ns probekit floor 8
	ratio ns probekit perf-dwarf 1
}

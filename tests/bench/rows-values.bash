# Values as keys: a string at the end of three pointers, a plain argument, and a statement's shape.
# bpftrace keeps 64 bytes of a string, and Probekit 256 unless it is told otherwise; a key is hashed whole.

KEYED_HITS=5000

start_keyed() {
	local marker=usdt:bench:hit
	start_workload "$([[ $1 == *-sql ]] && echo marker || echo chain)" "$KEYED_HITS"
	case $1 in
	floor) start_tracer floor workload hit ;;
	probekit) start_tracer sdttrace -p "$TARGET" $marker --by 'str(*(**(arg1+8)+8))' ;;
	probekit-64) start_tracer sdttrace -p "$TARGET" $marker --by 'str(*(**(arg1+8)+8))' --strlen 63 ;;
	probekit-plain) start_tracer sdttrace -p "$TARGET" $marker --by arg1 ;;
	probekit-sql) start_tracer sdttrace -p "$TARGET" $marker --by 'sql(arg1)' ;;
	bpftrace)
		start_tracer bpftrace -p "$TARGET" -e "usdt:$PWD/workload:bench:hit {
			@[str(*(uint64 *)(*(uint64 *)*(uint64 *)(arg1 + 8) + 8))] = count() }"
		;;
	esac
}

# Each key must have been read, and have its share of the hits.
finish_keyed() {
	local hits=$((ROUNDS_RUN * KEYED_HITS)) rows
	end_workload
	case $1 in
	floor) return 0 ;;
	probekit-sql) rows=$(tr -d , <out | grep -w "$hits" | grep -cF 'balance + ? WHERE id = ?') && ((rows == 1)) ;;
	probekit-plain) rows=$(tr -d , <out | grep -cw $((hits / 2))) && ((rows == 2)) ;;
	*) rows=$(tr -d , <out | grep -w $((hits / 2)) | grep -cwE 'GET|SET') && ((rows == 2)) ;;
	esac || fail_trial "its rows are wrong: $(<out)"
}

row_string_key() {
	heading "count a marker by a string behind three pointers; the target's time for each hit"
	side_by_side 201 start_keyed run_workload finish_keyed floor probekit{,-64,-plain,-sql} bpftrace
	figure ns floor
	ratio ns probekit bpftrace 1
	ratio ns probekit-64 bpftrace
	ratio ns probekit floor
	ratio ns probekit-plain floor
	ratio ns probekit-sql floor
	ratio ns bpftrace floor
}

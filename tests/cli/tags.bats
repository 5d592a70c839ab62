#!/usr/bin/env bats
# --tag: Go's pprof labels, and OpenTelemetry's thread context. tests/extra/go-labels.bats has other versions of Go.

load helpers
load labels

@test "1:2:5 is measured within 2 points by Go's labels, also in C" {
	start_target "$TENANTS/tenants-cgo" spin
	profile_spin --tag tenant
	expect_shares out
}

@test "1:2:5 is measured within 2 points by OpenTelemetry's attributes" {
	start_target "$LX/tagged" spin
	profile_spin --tag tenant
	expect_shares out
}

@test "each kind of OpenTelemetry record is read, from a launched program's first hit" {
	programs=(tagged)
	in_guest || programs+=(tagged-descriptors tagged-dynamic)
	for program in "${programs[@]}"; do
		trace_command sdttrace usdt:tagged:hit --tag tenant --tag trace_id,span_id --print arg0,state -- \
			"$LX/$program" records
		expect_truth values
	done
}

# bats test_tags=host
@test "a writer that was loaded with dlopen() is read, with glibc and with musl" {
	for kind in descriptors musl-descriptors musl-dynamic; do
		opener=$LX/opener
		[[ $kind != musl* ]] || opener+=-musl
		start_target "$opener" "$LX/opened-$kind.so" records
		trace_target sdttrace --exact usdt:tagged:hit --tag tenant,trace_id,span_id --print arg0,state
		expect_truth values
	done
	trace_command sdttrace --exact -x "$LX/opened-descriptors.so" usdt:tagged:hit --tag tenant,trace_id,span_id \
		--print arg0,state -- "$LX/opener" "$LX/opened-descriptors.so" records
	expect_truth values
}

# bats test_tags=host
@test "a label is found among any number of others, in each kind of Go build" {
	expect_go_labels tenants tenants-cgo tenants-pie
}

# bats test_tags=host
@test "it agrees with go tool pprof on the program's own profile" {
	expect_agrees_with_pprof tenants
}

# bats test_tags=host
@test "tags serve kernel functions, filters and threads that were already asleep" {
	start_target "$LX/tagged-dynamic" hits
	trace_target functrace sys_close --tag tenant --by state -f 'state != "PLAN"'
	expect_records row 'key count' 'none 1' 'PARSE 1' 'EXECUTE 5'
	profile_sleepers "$LX/tagged-descriptors" sleep --tag tenant
	expect_waits PARSE PLAN EXECUTE
	start_target "$TENANTS/tenants-pie" block
	start_tracer stateprof -p "$TARGET" --wall --tag tenant --format json
	stop_tracer
	expect_waits blocked
}

# bats test_tags=host
@test "what is not known is refused or shown as unknown, never guessed" {
	sed 's/go1\.[12][0-9]/go1.99/g' "$TENANTS/tenants" >future
	chmod +x future
	exits 2 stateprof --tag tenant -- ./future labels
	expect_refusal 'built with go1.99' 'go1.19 to go1.26'
	trace_command sdttrace uprobe:main.hit --mark arg0@uprobe:main.begin --by state -- ./future serve
	expect_text err 'follow its threads'
	trace_command sdttrace usdt:tagged:hit --tag tenant --by state -- "$LX/tagged" future
	expect_records row 'key count' 'none 1' 'unknown 8'
	expect_text err 'schema tls_v9'
	exits 2 stateprof --tag tenant -- "$FX/app"
	expect_refusal 'no tags in' -x
	exits 2 stateprof --tag a,,b -- "$LX/tagged"
	expect_refusal 'a key of 1 to 127 bytes'
	exits 2 stateprof --tag a,b,c,d,e -- "$LX/tagged"
	expect_refusal 'at most 4 tags'
}

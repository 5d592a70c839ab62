#!/usr/bin/env bats
# What stops all tracing is named, by --check and by a trace alike. See also tests/extra/unusable-kernels.bats.

load helpers

# names_cause TEXT PREFIX...
names_cause() {
	exits 0 "${@:2}" ./sdttrace --check --format json
	records feature name available cause >features
	expect_match features "^BPF false [^"$'\n'"]*$1"
	expect_text features 'uprobes false' 'cpu-clock false'
	exits 1 "${@:2}" ./sdttrace -c usdt:app:plain -- ./app
	expect_refusal "$1"
}

# bats test_tags=host
@test "the capability that is missing is named" {
	share_with_nobody "$BUILD/bin/sdttrace" "$FX/app"
	names_cause 'CAP_PERFMON is missing' "${AS_NOBODY[@]}" --{inh,ambient}-caps=+bpf
	names_cause 'CAP_BPF is missing' "${AS_NOBODY[@]}" --{inh,ambient}-caps=+perfmon
	names_cause 'CAP_BPF and CAP_PERFMON are missing' setpriv --bounding-set=-bpf,-perfmon,-sys_admin
}

@test "with only CAP_BPF and CAP_PERFMON, --check loads the programs" {
	share_with_nobody "$BUILD/bin/sdttrace"
	exits 0 "${AS_NOBODY[@]}" --{inh,ambient}-caps=+bpf,+perfmon ./sdttrace --check --format json
	records feature name available >features
	expect_text features 'BPF true' 'syscall tracepoints true' 'sched_switch true'
	expect_equal "$(<err)" ''
}

# bats test_tags=host
@test "missing BTF is named, and --check tries the file that stands in for it" {
	# shellcheck disable=SC2016 # for the inner shell
	local without_btf=(unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' -)
	cp "$BUILD/bin/sdttrace" "$FX/app" /sys/kernel/btf/vmlinux .
	names_cause 'has no BTF' "${without_btf[@]}"
	exits 0 "${without_btf[@]}" sdttrace --check --btf vmlinux --format json
	records feature name available >features
	expect_text features 'BPF true' 'BTF true' 'uprobes true'
}

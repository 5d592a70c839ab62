#!/usr/bin/env bats
# Kernels on which nothing can be traced: --check and a trace both say why. Each test boots a guest of its own, as
# lockdown cannot be lowered again.
# bats file_tags=host

load ../cli/helpers

TOP=${BATS_TEST_DIRNAME%/tests/*}
# common_setup points the cache at the test's own folder.
export PROBEKIT_TEST_CACHE=${PROBEKIT_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}}

# on_kernel SERIES PREPARATION: $T/out has what each command printed, and its status.
on_kernel() {
	cd "$TOP" || return
	exits 0 tests/vm/guest "$1" "$2
		sdttrace --check
		sdttrace -c usdt:app:plain -- ${FX@Q}/app; echo sdttrace ended with \$?
		functrace -c --ip vfs_read -- true; echo functrace ended with \$?
		stateprof -- true; echo stateprof ended with \$?"
	cd "$T" || return
}

lockdown() {
	echo "mount -t securityfs none /sys/kernel/security; echo $1 >/sys/kernel/security/lockdown"
}

# expect_cause REGEX
expect_cause() {
	local command
	expect_match out $'\nBPF +no [^\n]*'"$1"
	expect_same_lines "$(awk '/^[^:]* yes /{ print $1 }' out)" $'BTF\ntracefs\nbpffs'
	for command in sdttrace functrace stateprof; do
		expect_match out $'\n'"$command: "$'[^\n]*'"$1"
		expect_text out "$command ended with 1"
	done
}

@test "Linux 5.10 is named as too old" {
	on_kernel 5.10 :
	expect_cause 'Linux 5\.10.* is too old'
}

@test "lockdown for confidentiality is named, even with securityfs unmounted" {
	on_kernel 6.12 "$(lockdown confidentiality); umount /sys/kernel/security"
	expect_cause lockdown
}

@test "so it is on Linux 6.1" {
	on_kernel 6.1 "$(lockdown confidentiality)"
	expect_cause lockdown
}

@test "lockdown for integrity, as under Secure Boot, is no obstacle" {
	on_kernel 6.12 "$(lockdown integrity)"
	expect_match out $'\nBPF +yes'
	expect_text out {sdttrace,functrace,stateprof}' ended with 0'
}

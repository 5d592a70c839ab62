#!/usr/bin/env bats
# Tags and goroutines with each release of Go whose runtime we know, from conda-forge. Debian's 1.19 is in tests/cli.
# bats file_tags=host

load ../cli/helpers
load ../cli/labels

TOP=${BATS_TEST_DIRNAME%/tests/*}
# common_setup points the cache at the test's own folder.
COMPILERS=${XDG_CACHE_HOME:-$HOME/.cache}/probekit-go
# shellcheck disable=SC2034 # bats reads it
BATS_TEST_TIMEOUT=900

check_go() {
	local folder=$COMPILERS/$1
	[ -x "$folder/bin/go" ] || micromamba create -q -y -p "$folder" --override-channels -c conda-forge "go-nocgo=$1"
	export TENANTS=$T
	PATH=$folder/bin:$PATH GOCACHE=$COMPILERS/build-cache "$TOP/tests/fixtures/labels/build-tenants" "$TENANTS"
	expect_text <("$folder/bin/go" version "$TENANTS/tenants") "go$1"
	expect_go_labels tenants tenants-cgo tenants-pie
	expect_goroutine_state tenants
	expect_goroutine_gates
	expect_agrees_with_pprof tenants-cgo
	make -s -C "$TOP" "${BUILD#"$TOP"/}/tests/unit/go_runtime_test"
	cd "$TOP" && "$BUILD/tests/unit/go_runtime_test"
}

@test "Go 1.20" {
	check_go 1.20
}

@test "Go 1.21" {
	check_go 1.21
}

@test "Go 1.22" {
	check_go 1.22
}

@test "Go 1.23" {
	check_go 1.23
}

@test "Go 1.24" {
	check_go 1.24
}

@test "Go 1.25" {
	check_go 1.25
}

@test "Go 1.26" {
	check_go 1.26
}

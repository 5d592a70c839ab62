#!/usr/bin/env bats
# The checks of tests/cli/go.bats, with compilers from conda-forge. The table of functions changed in 1.20 and 1.26,
# and the names of generic functions and the kinds of wrappers in between.
# bats file_tags=host

load ../cli/helpers
load ../cli/frames
load ../cli/go
load ../cli/go-stacks
load ../cli/stacks

TOP=${BATS_TEST_DIRNAME%/tests/*}
# common_setup points the cache at the test's own folder.
COMPILERS=${XDG_CACHE_HOME:-$HOME/.cache}/probekit-go
# shellcheck disable=SC2034 # bats reads it
BATS_TEST_TIMEOUT=900

check_go() {
	local folder=$COMPILERS/$1
	[ -x "$folder/bin/go" ] || micromamba create -q -y -p "$folder" --override-channels -c conda-forge "go-nocgo=$1"
	export LEDGER=$T
	PATH=$folder/bin:$PATH GOCACHE=$COMPILERS/build-cache "$TOP/tests/fixtures/go/build-ledger" "$LEDGER"
	expect_text <("$folder/bin/go" version "$LEDGER/stripped") "go$1"
	expect_go_arguments
	expect_go_assembly
	expect_go_unreadable
	expect_cgo_arguments
	expect_go_stacks
	# shellcheck disable=SC2034 # for go-stacks.bash
	GOSTACKS=$T/gostacks
	(cd "$TOP/tests/fixtures/stacks/gostacks" && CC=gcc CGO_ENABLED=1 GOCACHE=$COMPILERS/build-cache \
		PATH=$folder/bin:$PATH go build -buildvcs=false -o "$GOSTACKS")
	strip "$GOSTACKS" -o "$GOSTACKS-stripped"
	expect_go_switches
	expect_agreement_with_pprof
	PATH=$folder/bin:$PATH GOCACHE=$COMPILERS/build-cache "$TOP/tests/fixtures/frames/build-go" "$T"
	expect_go_inlined_frames "$T"
	make -s -C "$TOP" "${BUILD#"$TOP"/}/tests/unit/go_table_test"
	cd "$TOP" && "$BUILD/tests/unit/go_table_test"
}

@test "Go 1.20" {
	check_go 1.20
}

@test "Go 1.23" {
	check_go 1.23
}

@test "Go 1.26" {
	check_go 1.26
}

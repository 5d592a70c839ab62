#!/usr/bin/env bats
# Building and running away from Debian 12 on x86-64.
# bats file_tags=host

load ../cli/helpers

TOP=${BATS_TEST_DIRNAME%/tests/*}
# common_setup points the cache at the test's own folder.
export PROBEKIT_TEST_CACHE=${PROBEKIT_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}}

@test "the README's first command works on Debian 13, with no warning from the compiler" {
	exits 0 "$TOP/tests/extra/in-debian" trixie 'make deps demo WERROR=1'
	expect_text out 'mysql:update__start: query="UPDATE'
}

@test "so does its second" {
	exits 0 "$TOP/tests/extra/in-debian" trixie "MAKEFLAGS=-j$(nproc) make deps test" || fail "$(grep -E '^(FAILED|FLAKY)' out)"
}

@test "it builds with no warning against the newest libbpf, which pkg-config finds" {
	# shellcheck source=../vm/debian.bash
	source "$TOP/tests/vm/debian.bash"
	use_suites "$T/apt" amd64 sid
	apt-get download -qq libbpf-dev
	unpack_packages libbpf ./libbpf-dev_*.deb
	sed -i "s#^prefix=.*#prefix=$T/libbpf/usr#" libbpf/usr/lib/*/pkgconfig/libbpf.pc
	# Its library needs a newer C library than this machine's, so nothing is linked.
	PKG_CONFIG_PATH=$(echo "$T"/libbpf/usr/lib/*/pkgconfig) MAKEFLAGS='' exits 0 make -C "$TOP" -j"$(nproc)" BUILD="$T/build" \
		WERROR=1 CFLAGS=-O0 "$T/build/libprobekit.a"
	expect_text build/user/loader/loader.d "$T/libbpf/usr/include/bpf/libbpf.h"
	expect_text build/bpf/probekit.bpf.d "$T/libbpf/usr/include/bpf/bpf_helpers.h"
}

@test "the static commands for arm64 trace there" {
	cd "$TOP"
	MAKEFLAGS='' exits 0 make -s arm64 BUILD="$(realpath --relative-to=. "$BUILD")" ARM64_GOALS='fixtures dist'
	# shellcheck disable=SC2016
	exits 0 tests/vm/guest arm64-6.1 'cd /tmp && tar -xzf $BUILD/probekit-*-aarch64.tar.gz --strip-components=1 &&
		ls share/doc/probekit/licences && bin/sdttrace -c usdt:app:plain --record r.db -- $BUILD/fixtures/cli/app &&
		bin/tracereport r.db --format json'
	expect_text "$T/out" libbpf-dev.copyright '"probe":"app:plain","key":{},"count":3'
}

#!/usr/bin/env bats
# make install, make uninstall and make deb.
# bats file_tags=host

load helpers

COMMANDS=(sdttrace functrace stateprof tracepin tracereport)

# These tests are of the plain build, which `make test` has brought up to date.
make_goal() {
	[ -z "${SANITIZED:-}" ] || skip 'installs the plain build'
	MAKEFLAGS='' make -s -C "$TOP" BUILD="$(realpath --relative-to="$TOP" "$BUILD")" "$@"
}

@test "the installed commands work, and uninstall removes every file" {
	make_goal install DESTDIR="$T/stage" PREFIX=/opt/pk
	for command in "${COMMANDS[@]}"; do
		exits 0 "stage/opt/pk/bin/$command" --version
		expect_text out "$command"
	done
	cmp "$TOP/include/probekit/pinned.h" stage/opt/pk/include/probekit/pinned.h
	make_goal uninstall DESTDIR="$T/stage" PREFIX=/opt/pk
	expect_equal "$(find stage ! -type d)" ''
}

@test "the package depends on libraries only, and traces with nothing on the PATH" {
	make_goal deb DEB_DIR="$T"
	dpkg-deb --field ./probekit_*.deb Depends >depends
	expect_text depends libbpf1 libelf1 libc6 libsqlite3-0
	expect_no_text depends -dev
	dpkg-deb --extract ./probekit_*.deb tree
	[ -s tree/usr/share/doc/probekit/copyright ]
	exits 0 env PATH=/nowhere tree/usr/bin/sdttrace -c usdt:app:plain -- "$FX/app"
	expect_match out '3 +app:plain|app:plain +3'
}

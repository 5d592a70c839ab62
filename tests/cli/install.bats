#!/usr/bin/env bats
# make install, make uninstall, make deb and make dist.
# bats file_tags=host,x86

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

# in_empty_root COMMAND...: nothing is there but what the test has put in `root`, and the kernel's file systems.
in_empty_root() {
	# shellcheck disable=SC2016
	env -i DEBUGINFOD_URLS="$DEBUGINFOD_URLS" PATH="$PATH" unshare --mount sh -c \
		'for place in proc sys dev; do mount --rbind /$place root/$place; done; exec chroot root "$@"' sh "$@"
}

@test "the static commands trace, record and report in an empty root, and say what they lack" {
	grep -q bookworm /etc/os-release || skip "Debian 13's libdw.a cannot be linked"
	make_goal dist DIST_DIR="$T" >/dev/null
	mkdir -p root/{proc,sys,dev}
	tar -xzf probekit-*-x86_64.tar.gz -C root --strip-components=1
	ls root/share/man/man1/sdttrace.1 root/include/probekit/state.h \
		root/share/doc/probekit/{LICENSE,licences/{LGPL-2.1,lib{c6,bpf,dw,sqlite3,capstone,iberty}-dev.copyright}}
	cp "$FX/app-static" "$BUILD/fixtures/stacks/corners-static" root
	exits 0 in_empty_root /bin/sdttrace -c usdt:app:plain --record /r.db -- /app-static
	exits 0 in_empty_root /bin/tracereport /r.db --format json
	expect_counts 'app:plain 3'
	exits 0 in_empty_root /bin/functrace --ip sys_clock_nanosleep --by stack --format folded -- /corners-static nap
	expect_match out '_start;.*;main;nap;usleep;'
	exits 0 in_empty_root /bin/stateprof --wall --format folded -- /corners-static nap
	expect_match out 'off-cpu\];_start;.*;main;nap;usleep;'
	exits 0 in_empty_root /bin/sdttrace --scan /app-static
	exits 0 in_empty_root /bin/tracepin --version
	DEBUGINFOD_URLS=file:///nowhere exits any in_empty_root /bin/sdttrace -l -v 'uprobe:/corners-static:main'
	expect_text err 'not used by the static build'
	printf '1 caf\xe9\n' >root/labels
	exits 1 in_empty_root /bin/stateprof --watch count --labels /labels -- /corners-static nap
	expect_refusal 'save the file as UTF-8'
}

@test "on a system that it does not know, make deps lists what is needed" {
	echo ID=fedora >os-release
	# shellcheck disable=SC2016
	exits 0 unshare --mount sh -c 'mount --bind os-release /etc/os-release && exec make -s -C "$0" deps' "$TOP"
	expect_text out 'has installed nothing' libbpf capstone
}

#!/usr/bin/env bats
# Each rule of .ci/check-layers, broken in a small tree that otherwise passes.
# bats file_tags=host,x86

load helpers

# write FILE LINE...
write() {
	mkdir -p "${1%/*}"
	printf '%s\n' "${@:2}" >"$1"
}

setup() {
	common_setup
	write user/base/text.h 'int text(void);'
	write user/base/text.c '#include "base/text.h"' 'int text(void) { return 1; }'
	write user/loader/object.h 'int load(void);'
	write user/loader/object.c '#include "base/text.h"' '#include "probekit.skel.h"' \
		'int bpf_prog_load(void);' 'int load(void) { return text() + bpf_prog_load(); }'
	write gen/probekit.skel.h
	write bpf/stages/scope.h 'static int in_scope(void)' '{' '	return 1; /* then run_sink() */' '}'
	write bpf/stages/sink.h '#include "scope.h"' 'static int run_sink(void)' '{' '	return in_scope();' '}'
	write bpf/driver.c '#include "stages/sink.h"' 'int drive(void)' '{' '	return in_scope() && run_sink();' '}'
}

# check STATUS
check() {
	local source objects=()
	shopt -s globstar
	for source in user/**/*.c; do
		objects+=("$T/build/${source%.c}.o")
		mkdir -p "build/${source%/*}"
		gcc -Iuser -Igen -c "$source" -o "${objects[-1]}"
	done
	exits "$1" "$TOP/.ci/check-layers" 'base arch plan report output planner loader' 'scope sink' "${objects[@]}"
}

@test "a tree in order passes" {
	check 0
	expect_equal "$(cat err)" ''
}

@test "a source outside the layers, a relative include and a missing stage are named" {
	write user/extra/deep/x.h
	write user/planner/y.h '#include "../base/text.h"'
	rm bpf/stages/sink.h
	check 1
	expect_text err user/extra/deep/x.h user/planner/y.h:1 bpf/stages/sink.h
}

@test "a subfolder may use a later layer neither by an include nor by a symbol" {
	write user/base/deep/x.h '#include "loader/object.h"'
	write user/base/deep/y.c 'int paint(void);' 'int y(void) { return paint(); }'
	write user/output/paint.c 'int paint(void) { return 0; }'
	check 1
	expect_text err 'user/base/deep/x (includes loader/object.h) -> user/loader/object' \
		'user/base/deep/y (uses paint) -> user/output/paint'
}

@test "a circle of includes is named, through sources and headers alike" {
	write user/base/a.h
	write user/base/a.c '#include "base/deep/b.h"'
	write user/base/deep/b.h '#include "c.h"'
	write user/base/deep/c.h '#include "base/a.h"'
	write bpf/core/maps.h '#include "core/scratch.h"'
	write bpf/core/scratch.h '#include "../core/maps.h"'
	check 1
	expect_text err 'include each other in a circle' 'user/base/a (includes base/deep/b.h) -> user/base/deep/b' \
		'user/base/deep/b (includes c.h) -> user/base/deep/c' 'user/base/deep/c (includes base/a.h) -> user/base/a' \
		'bpf/core/maps (includes core/scratch.h) -> bpf/core/scratch'
}

@test "a circle that a shared header hides is named" {
	write user/base/parts.h 'int a(void), b(void);'
	write user/base/a.c '#include "base/parts.h"' 'int a(void) { return b(); }'
	write user/base/b.c '#include "base/parts.h"' 'int b(void) { return a(); }'
	check 1
	expect_text err 'symbols in a circle' 'user/base/a (uses b) -> user/base/b' 'user/base/b (uses a) -> user/base/a'
}

@test "only the loader includes the skeleton" {
	write user/output/x.h '#include "probekit.skel.h"'
	check 1
	expect_text err 'only user/loader' user/output/x.h:1
	expect_no_text err user/loader/object.c
}

@test "only user/arch tests for a machine" {
	write user/arch/host.h '#ifdef __aarch64__' '#endif'
	write user/planner/x.h '#ifdef __aarch64__' '#endif' '#define IS_64(header) ((header)->e_machine == EM_X86_64)'
	check 1
	expect_text err 'only user/arch' user/planner/x.h:1 user/planner/x.h:3
	expect_no_text err user/arch/host.h
}

@test "reporting sees only the schema of a plan" {
	write user/plan/plan.h
	write user/plan/schema.h
	write user/report/x.h '#include "plan/plan.h"' '#include "plan/schema.h"'
	check 1
	expect_text err 'only schema.h' user/report/x.h:1
	expect_no_text err user/report/x.h:2
}

@test "planning and reporting make no bpf() call, by any path" {
	write user/base/raw.c '#include <sys/syscall.h>' '#include <unistd.h>' 'long raw(void) { return syscall(SYS_bpf); }'
	write user/planner/x.c 'int bpf_map_create(void);' 'int x(void) { return bpf_map_create(); }'
	write user/report/y.c '#include "loader/object.h"' 'int y(void) { return load(); }'
	check 1
	expect_text err 'user/base/raw (uses SYS_bpf) -> bpf()' 'user/planner/x (uses bpf_map_create) -> bpf()' \
		'user/report/y (uses load) -> user/loader/object (uses bpf_prog_load) -> bpf()'
}

@test "a stage may not include a later one, even through a helper" {
	write bpf/stages/sink.h
	write bpf/core/helper.h '#include "stages/sink.h"'
	write bpf/stages/scope.h '#include "core/helper.h"'
	check 1
	expect_text err 'bpf/stages/scope (includes core/helper.h) -> bpf/core/helper (includes stages/sink.h)'
}

@test "the files in a stage's folder are part of that stage" {
	write bpf/stages/sink/totals.h
	write bpf/stages/scope/cgroup.h '#include "stages/sink/totals.h"'
	check 1
	expect_text err 'bpf/stages/scope/cgroup (includes stages/sink/totals.h) -> bpf/stages/sink/totals'
}

@test "a stage may not call a later one, even without including it" {
	write bpf/stages/scope.h 'static int run_sink(void);' 'static int in_scope(void)' '{' '	return run_sink();' '}'
	check 1
	expect_text err 'bpf/stages/scope (calls run_sink) -> bpf/stages/sink'
}

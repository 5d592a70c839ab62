#!/usr/bin/env bats
# One function in the source, and the many symbols and copies that a compiler makes of it.
# bats file_tags=host

load helpers

VARIANTS=$BUILD/fixtures/variants
OBJECTS=(Socket::Socket 'Socket::~Socket' Socket::poll Joint::Joint 'Joint::~Joint' 'Tree::~Tree' 'Plain::~Plain')

# count PROGRAM FUNCTION...
count() {
	local functions=("${@:2}")
	trace_command sdttrace -c "${functions[@]/#/uprobe:}" -- "$VARIANTS/$1"
}

# expect_true_counts FUNCTION...: each has the count that the program printed.
expect_true_counts() {
	local name
	records row probe count >counts
	for name; do
		expect_equal "$(grep "^$name " counts)" "$(grep "^$name " target)"
	done
}

# expect_whole FUNCTION...: and no warning doubts it.
expect_whole() {
	local name
	expect_true_counts "$@"
	for name; do
		expect_no_text err "warning: $name "
	done
}

@test "each construction and destruction counts once, where variants call each other" {
	for kind in gcc-O0 gcc-Os clang-O0; do
		count "objects-$kind" "${OBJECTS[@]}"
		expect_whole "${OBJECTS[@]}"
	done
}

@test "and where they do so through the PLT or the GOT" {
	for kind in plt got; do
		count "objects-$kind" "${OBJECTS[@]}"
		expect_whole "${OBJECTS[@]}"
	done
}

@test "and where variants and thunks hold copies of the body" {
	for kind in gcc-O2 clang-O2; do
		count "objects-$kind" "${OBJECTS[@]:0:3}" 'Tree::~Tree' 'Joint::~Joint'
		expect_whole "${OBJECTS[@]:0:3}"
		expect_true_counts 'Tree::~Tree'
		expect_match err 'Joint::~Joint has [0-9]+ inlined cop'
	done
}

@test "a glob counts each destruction once too" {
	count objects-gcc-O0 '*::~*'
	expect_whole 'Socket::~Socket' 'Joint::~Joint' 'Tree::~Tree'
}

@test "a mangled name still means that one variant" {
	count objects-gcc-O0 _ZN6SocketD0Ev
	expect_counts 'Socket::~Socket 6'
}

@test "the variants that only delegate are found on i386 and arm64" {
	for machine in i386 arm64; do
		exits 0 sdttrace -l -v -x "$VARIANTS/objects-$machine" 'uprobe:Socket::~Socket'
		expect_text out '1 site' "site 0x$(nm "$VARIANTS/objects-$machine" | sed -n 's/^0*\(.*\) T _ZN6SocketD2Ev$/\1/p')"
	done
}

@test "a thunk that holds a copy gives the function's arguments" {
	trace_command sdttrace uprobe:Socket::poll --print events -- "$VARIANTS/objects-gcc-O2"
	expect_records event values 7 7 7 7 7 7
}

@test "a destructor that is an alias of its base's says so" {
	count objects-clang-O2 'Plain::~Plain'
	expect_text err 'Plain::~Plain shares its code with Named::~Named'
}

@test "inlined copies are found in each form of DWARF" {
	for kind in gcc clang lto split compressed; do
		count "copies-$kind" limit whole
		expect_text err 'limit has 1 inlined copy'
		expect_whole whole
	done
}

@test "a function of which only a part is left says so, with no DWARF" {
	count copies-plain guard
	expect_text err 'guard was inlined but for guard.part.0'
	count copies-plain guard.part.0
	expect_no_text err warning
}

@test "an exported function's local clone is probed, and an alias that lacks it says so" {
	count copies-library scale resize
	expect_whole scale
	expect_text err 'resize has a clone, scale.constprop'
}

@test "debug information that is too large to inflate is not, and a warning says so" {
	head -c 100M /dev/zero >padding
	objcopy --add-section .debug_macinfo=padding "$VARIANTS/copies-gcc" padded
	objcopy --compress-debug-sections padded
	trace_command sdttrace -c uprobe:whole -- ./padded
	expect_true_counts whole
	expect_text err 'too large to search for inlined copies'
}

@test "in debug information that is too large to search whole, a function's own unit still is" {
	objcopy --dump-section .debug_info=units "$VARIANTS/copies-gcc" unchanged
	truncate -s 50M units
	objcopy --update-section .debug_info=units "$VARIANTS/copies-gcc" padded
	trace_command sdttrace -c uprobe:limit -- ./padded
	expect_text err 'limit has 1 inlined copy' 'copies in other source files'
}

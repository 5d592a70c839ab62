#!/usr/bin/env bats
# -o changes its file only once there is a trace.
# bats file_tags=host

load helpers

# leaves_files_alone STATUS TRACER OPTION...
leaves_files_alone() {
	local file
	echo precious >old
	ln -sf absent link
	for file in old new link; do
		exits "$1" "$2" -o "$file" "${@:3}"
	done
	expect_equal "$(<old)" precious
	[[ ! -e new && ! -e absent && -L link ]]
}

# Each limit on descriptors fails at a later step of the start.
# bats test_tags=x86
@test "a start that fails at any step leaves the file as it was" {
	local limit
	start_target "$FX/app"
	echo precious >old
	for ((limit = 6; ; limit++)); do
		exits any prlimit --nofile=$limit sdttrace -p "$TARGET" -d 1ms -o old usdt:app:plain
		((status)) || break
		expect_equal "$(<old)" precious
		exits any prlimit --nofile=$limit sdttrace -p "$TARGET" -d 1ms -o "new$limit" usdt:app:plain
		[[ $status == 0 || ! -e new$limit ]]
	done
	((limit > 6))
}

@test "a command that cannot be run leaves the file as it was" {
	printf '#!/no/such/interpreter\n' >script && chmod +x script
	leaves_files_alone 127 sdttrace --format perfetto "usdt:$FX/app:app:plain" -- ./script
	leaves_files_alone 127 functrace --ip sys_close --backend syscall -- ./script
}

@test "a misspelt marker, found out only when the command ends, leaves the file as it was" {
	leaves_files_alone 2 sdttrace --format perfetto usdt:plugin:clal -- "$FX/loader" "$FX/libplugin.so"
	expect_text err 'never turned up'
}

@test "a path that cannot be written to is refused before the command runs" {
	for path in nowhere/out . /proc/new; do
		exits 2 sdttrace -o "$path" "usdt:$FX/app:app:plain" -- touch ran
		expect_refusal "cannot write to $path"
	done
	[[ ! -e ran ]]
}

@test "a trace replaces the contents in place, even with nothing" {
	seq 100000 >old && chmod 600 old && ln old twin
	exits 0 sdttrace -o old -f 'pid == 0' usdt:app:plain -- "$FX/app"
	expect_equal "$(stat -c '%s %a' twin)" '0 600'
	seq 100000 >out
	trace_command sdttrace -c usdt:plugin:call -- "$FX/loader" "$FX/libplugin.so"
	expect_counts "plugin:call $(grep -c TRUTH target)"
	ln -s absent link
	exits 0 sdttrace -o link -c usdt:app:plain -- "$FX/app"
	expect_text absent app:plain
}

#!/usr/bin/env bats
# Pins harm nothing else, and can always be cleared.
# bats file_tags=host

load helpers
# shellcheck source=pins.bash
source "$BATS_TEST_DIRNAME/pins.bash"

# refused TEXT COMMAND...
refused() {
	inside 2 "${@:2}"
	expect_refusal "$1"
}

@test "bad uses are refused before anything is launched or pinned" {
	local trace=(sdttrace -x "$PINS/worker" usdt:worker:job) run=(-- touch ran)
	refused 'mount -t bpf bpf' "${trace[@]}" -c --pin "$T/plain/trace" "${run[@]}"
	refused 'nothing would read' "${trace[@]}" --pin "$DIR" --detach "${run[@]}"
	refused 'need the tracer to stay' "${trace[@]}" -c -n 5 --pin "$DIR" --detach "${run[@]}"
	refused 'a folder of its own' "${trace[@]}" -c --pin "$BPF" "${run[@]}"
	refused "no '.' in a name" "${trace[@]}" -c --pin "$BPF/a.b" "${run[@]}"
	refused 'cannot write to' "${trace[@]}" -c --pin "$DIR" -o nowhere/out "${run[@]}"
	[[ ! -e ran && ! -e plain ]]
	expect_no_pins
	refused 'mount -t bpf bpf' tracepin remove "$T"
	refused 'No such file' tracepin show "$DIR"
	refused 'not a Probekit trace' tracepin show "$BPF"
	refused "unknown subcommand 'rm'" tracepin rm "$DIR"
	refused 'does not take --interval' tracepin metrics "$DIR" -i 1s
	refused "needs a trace's folder" tracepin remove
}

@test "a folder in use is refused, and its trace runs on" {
	start_target "$PINS/worker"
	detach sdttrace usdt:worker:job -c
	refused 'is in use' sdttrace -p "$TARGET" usdt:worker:job --by arg1 --pin "$DIR" --detach
	DIR=$BPF/second detach sdttrace usdt:worker:job --by arg1
	refused 'cannot show totals without stacks' tracepin show "$DIR" --format flame
	inside 0 tracepin remove "$BPF/second"
	expect_semaphore 1
	order work
	show_json
	expect_counts 'worker:job 300'
}

@test "a start that fails at any pin leaves nothing, and one that is killed there leaves what remove clears" {
	local allowed cut=(env "LD_PRELOAD=$PINS/libcut_short.so")
	start_target "$PINS/worker"
	local start=(sdttrace -p "$TARGET" usdt:worker:job --hist arg1 --pin "$DIR" --detach)
	for ((allowed = 0; ; allowed++)); do
		inside any "${cut[@]}" PINS_ALLOWED="$allowed" PINS_FAIL=1 "${start[@]}"
		((status)) || break
		expect_refusal 'No space left'
		expect_no_pins
		inside 137 "${cut[@]}" PINS_ALLOWED="$allowed" "${start[@]}"
		inside $((allowed ? 1 : 2)) tracepin show "$DIR"
		((allowed == 0)) || expect_refusal 'is incomplete'
		inside 0 tracepin remove "$DIR"
		expect_no_pins
		expect_semaphore 0
	done
	((allowed >= 5))
}

@test "remove touches only our pins" {
	start_target "$PINS/worker"
	detach sdttrace usdt:worker:job -c
	inside 0 mkdir "$BPF/theirs" "$DIR/folder"
	for pin in theirs/meta theirs/totals trace/buckets trace/pk_link_1 trace/folder/totals; do
		inside 0 bpftool map create "$BPF/$pin" type array key 4 value 64 entries 1 name theirs
	done
	inside 0 ln -s "$BPF/theirs/totals" "$DIR/stacks"
	refused 'not a Probekit trace' tracepin remove "$BPF/theirs"
	refused 'not a Probekit trace' tracepin show "$BPF/theirs"
	inside 0 tracepin remove "$DIR"
	expect_text err 'stays'
	expect_semaphore 0
	inside 0 find "$BPF" ! -type d ! -name '*.debug' -printf '%P\n'
	expect_same_lines "$(<out)" "$(printf '%s\n' theirs/{meta,totals} trace/{buckets,pk_link_1,stacks,folder/totals})"
}

@test "an unknown layout version is refused by name" {
	inside 0 mkdir "$DIR"
	inside 0 bpftool map create "$DIR/meta" type array key 4 value 12 entries 1 name pk_meta
	inside 0 bpftool map update pinned "$DIR/meta" key 0 0 0 0 value hex 70 72 6f 62 65 6b 69 74 4d 0 0 0
	for subcommand in show metrics remove; do
		refused 'layout version 77' tracepin "$subcommand" "$DIR"
	done
	inside 0 tracepin list "$BPF"
	expect_text out 'layout version 77'
	inside 1 "$BUILD/examples/read_pinned" "$DIR"
	expect_text err 'layout version 77'
}

@test "pins are private, and --share lets others read but not change them" {
	share_with_nobody "$BUILD/bin/tracepin"
	start_target "$PINS/worker"
	umask 0
	DIR=$BPF/private detach sdttrace usdt:worker:job -c
	umask 077
	detach functrace --ip sys_close -f 'arg0 == 7777' --hist arg0 --share
	order work
	inside 1 "${AS_NOBODY[@]}" "$T/tracepin" show "$BPF/private"
	expect_refusal --share
	inside 1 "${AS_NOBODY[@]}" "$T/tracepin" remove "$DIR"
	inside 0 "${AS_NOBODY[@]}" "$T/tracepin" show "$DIR" --format json
	expect_records row 'count hist.max' '300 7777'
	expect_text err "only the trace's owner"
	inside 0 find "$BPF" -mindepth 1 -perm /077 ! -name '*.debug' -printf '%P %m\n'
	expect_same_lines "$(<out)" $'trace 755\ntrace/meta 644\ntrace/totals 644\ntrace/buckets 644'
}

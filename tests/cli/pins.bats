#!/usr/bin/env bats
# Pinned traces go on with no process, and any reader gets their totals.

load helpers
# shellcheck source=pins.bash
source "$BATS_TEST_DIRNAME/pins.bash"

@test "tracepin, bpftool and the example reader agree on a detached trace, and removal lowers the semaphore" {
	start_target "$PINS/worker"
	detach sdttrace usdt:worker:job --by 'str(arg0),arg1' --sum arg1 --hist arg1
	expect_semaphore 1
	order work
	show_json
	expect_records row 'probe key count sum' 'worker:job read 10 225 2250' 'worker:job write -3 75 -225'
	order work
	show_json
	expect_records row 'key count hist.min hist.max' 'read 10 450 10 10' 'write -3 150 -3 -3'
	expect_records summary 'events lost' '600 0'
	inside 0 bpftool --json map dump pinned "$DIR/totals"
	expect_same_lines "$(jq -r '.[].formatted | "\(.key.probe) \(.key.str_arg0) \(.key.arg1) \(.value.count)"' out)" \
		$'worker_job read 10 450\nworker_job write -3 150'
	inside 0 "$BUILD/examples/read_pinned" "$DIR"
	expect_same_lines "$(<out)" $'worker:job\tread\t10\t450\nworker:job\twrite\t-3\t150'
	inside 0 tracepin remove "$DIR"
	expect_semaphore 0
	expect_no_pins
}

@test "every back end for kernel functions counts on when detached" {
	local backend backends=(syscall)
	! has fentry || backends+=(fentry)
	! has kprobes || backends+=(kprobe)
	! has kprobe_multi || backends+=(kprobe_multi)
	start_target "$PINS/worker"
	for backend in "${backends[@]}"; do
		DIR=$BPF/$backend detach functrace --ip sys_close --backend "$backend" -f 'arg0 == 7777' -c
	done
	order work
	for backend in "${backends[@]}"; do
		DIR=$BPF/$backend show_json
		expect_counts 'sys_close 300'
		expect_no_text err warning
	done
	inside 0 tracepin remove "${backends[@]/#/$BPF/}"
	expect_no_pins
}

# bats test_tags=guest
@test "the hits that the kernel skipped reach a reader" {
	local events missed
	start_target "$BUILD/fixtures/functrace/work" crowd 40
	detach functrace --backend kprobe fexit:do_nanosleep -c
	release_target
	await "$TARGET"
	show_json
	read -r events missed <<<"$(records summary events missed)"
	((events < 40 && events + missed >= 40 && events + missed < 45)) || fail "$events seen, $missed missed"
}

@test "a detached profile samples on, has the waits that are not over, and names stacks after the target has gone" {
	start_target "$PINS/worker"
	detach stateprof --watch stage --wall
	order spin
	show_json
	read -r samples < <(records row key count | sed -n 's/^BUSY //p')
	((samples >= 10))
	# The worker now sleeps in one wait, whose time grows while its count stays.
	wait_until has_text "/proc/$TARGET/status" 'S (sleeping)'
	inside 0 tracepin metrics "$DIR"
	mv out first
	inside 0 tracepin metrics "$DIR"
	expect_equal "$(grep 'waits_total{.*IDLE' out)" "$(grep 'waits_total{.*IDLE' first)"
	[ "$(grep 'off_cpu_seconds_total{.*IDLE' out)" != "$(grep 'off_cpu_seconds_total{.*IDLE' first)" ]
	release_target
	await "$TARGET"
	inside 0 tracepin show "$DIR"
	# A sample can fall in the scheduler. Only a wait must be ranked by the function that waited.
	sed -n '/^Top functions.*time off the CPU/,$p' out >waits
	expect_text waits IDLE
	expect_no_text waits '[kernel]'
	inside 0 tracepin show "$DIR" --format folded
	expect_match out 'BUSY;[^ ]*main;spin[ ;]'
	inside 0 bpftool map dump pinned "$DIR/meta"
	expect_text out '"version": 1' '"name": "state"' '"name": "BUSY"' '"name": "cpu-clock"' "$(realpath "$PINS/worker")"
}

@test "a reused pid does not join an old trace" {
	cat >script <<-'END'
		mkfifo input && exec 5<>input
		"$1" <&5 >first &
		old=$!
		until [ -s first ]; do sleep 0.05; done
		sdttrace -p $old usdt:worker:job -c --pin "$2" --detach || exit
		printf 'work\n\n' >&5
		wait
		echo $((old - 1)) >/proc/sys/kernel/ns_last_pid
		"$1" <&5 >second &
		[ $! = $old ] || exit
		printf 'work\n\n' >&5
		wait
	END
	inside 0 unshare --pid --fork --mount-proc bash script "$PINS/worker" "$DIR"
	expect_text second 'DONE 1 SEMAPHORE 1'
	show_json
	expect_counts 'worker:job 300'
}

# bats test_tags=guest
@test "a detached trace of the whole machine leaves out its tracer, and counts whoever gets its pid" {
	inside 0 functrace --ip sys_close --by comm,pid --pin "$DIR" --detach
	local pid=$!
	echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid
	"$PINS/worker" <<<work >target &
	expect_equal $! "$pid"
	wait $!
	show_json
	expect_no_text out '"functrace"'
	expect_match out "\"comm\":\"worker\",\"pid\":$pid},\"count\":20[0-9]"
}

# bats test_tags=host
@test "a launched command runs on, and a semaphore that needs a tracer is raised or reported" {
	exec {TARGET_INPUT}<> <(:)
	in_background "${INSIDE[@]}" sdttrace usdt:worker:job -c --pin "$DIR" --detach -- "$PINS/worker-lld" \
		<&"$TARGET_INPUT" >target 2>err
	await $!
	adopt_command
	expect_text err 'only a tracer can raise'
	order work
	show_json
	expect_counts 'worker:job 300'
	expect_no_text err warning
	inside 0 tracepin remove "$DIR"
	expect_semaphore 0
	detach sdttrace usdt:worker:job -c
	echo exec >&"$TARGET_INPUT"
	order tell
	show_json
	expect_records summary unprepared 1
	expect_text err 'unprepared: 1'
}

# bats test_tags=host
@test "without --detach, the totals outlast the tracer, and say that they have stopped" {
	start_target "$PINS/worker"
	start_tracer "${INSIDE[@]}" sdttrace -p "$TARGET" usdt:worker:job -c --pin "$DIR"
	local ended=$TRACER
	start_tracer "${INSIDE[@]}" sdttrace -p "$TARGET" usdt:worker:job -c --pin "$BPF/in/killed"
	order work
	inside 0 tracepin list "$BPF"
	expect_match out "$DIR +attached .* worker:job +in process $TARGET"
	inside 1 tracepin remove "$DIR"
	expect_refusal "end process $ended first"
	kill -INT "$ended"
	await "$ended"
	kill -KILL "$TRACER"
	await "$TRACER" 137
	order work
	for folder in "$DIR" "$BPF/in/killed"; do
		DIR=$folder show_json
		expect_counts 'worker:job 300'
		expect_text err 'It has stopped'
	done
	inside 0 tracepin list "$BPF" --format json
	expect_records trace 'folder status' "$DIR stopped" "$BPF/in/killed stopped"
	inside 0 tracepin metrics "$BPF/in/killed"
	expect_text out 'probekit_running{trace="in/killed"} 0'
}

# bats test_tags=host
@test "the probes of a library that is loaded later reach the pins" {
	inside 0 sdttrace 'usdt:plugin:*' --by arg0 -g --pin "$DIR" --format json -o own -- "$FX/loader" "$FX/libplugin.so"
	show_json
	expect_equal "$(records row probe key.arg0 count | sort)" "$("$FX/pick" own row probe key.arg0 count | sort)"
	expect_text out '"probe":"plugin:call","key":{"arg0":21'
}

# bats test_tags=host
@test "several readers show intervals at once, until the trace is removed" {
	local readers=() reader
	start_target "$PINS/worker"
	detach sdttrace usdt:worker:job -c
	order work
	for reader in 0 1; do
		in_background "${INSIDE[@]}" tracepin show "$DIR" -i 20ms --format json >"out$reader" 2>"err$reader"
		readers+=($!)
		wait_for_text "err$reader" 'still running' $!
	done
	order work
	order work
	inside 0 tracepin remove "$DIR"
	expect_semaphore 0
	for reader in 0 1; do
		await "${readers[reader]}"
		expect_equal "$(jq -s 'map(select(.type == "row").count) | add' "out$reader")" 600
		expect_equal "$("$FX/pick" "out$reader" total count)" 900
	done
}

# bats test_tags=host
@test "stacks come in every format, and -x names those of a file that has moved" {
	cp "$PINS/worker" worker
	objcopy --dump-section .note.gnu.build-id=note worker
	printf 'of no other file' | dd of=note bs=1 seek=16 conv=notrunc status=none
	objcopy --update-section .note.gnu.build-id=note worker
	start_target ./worker
	detach sdttrace usdt:worker:job -c -g
	order work
	release_target
	await "$TARGET"
	for format in text json folded flame prometheus; do
		inside 0 tracepin show "$DIR" --format "$format"
		expect_text out do_job
	done
	inside 0 tracepin show "$DIR" --format pprof -o profile.gz
	zgrep -q do_job profile.gz
	mv worker moved
	inside 0 tracepin show "$DIR" --format folded
	expect_match out '6f66206e6f206f746865722066696c65[0-9a-f]{8}\+0x[0-9a-f]+ (100|25)'
	inside 0 tracepin show "$DIR" --format folded -x moved
	expect_match out 'main;work;do_jobs;do_job 200'
}

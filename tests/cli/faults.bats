#!/usr/bin/env bats
# Whatever happens to the tracer, the target runs on unharmed, and nothing is left in it.

load helpers

STORM=$FAULTS/storm
BOTH=(usdt:storm:program usdt:storm:library)

run_storm() {
	release_target
	wait_for_text target DONE "$TARGET"
}

# The storm checks its own code and semaphores. The tracer must have ended.
expect_untouched() {
	has_text target DONE || run_storm
	release_target
	await "$TARGET"
	expect_text target UNTOUCHED
}

# count_of PROBE
count_of() {
	[[ $(records row probe count) =~ $1\ ([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

# The report is whole and adds up.
expect_report() {
	expect_records summary 'events lost' "$(($(count_of storm:program) + $(count_of storm:library))) 0"
}

is_gone() {
	! pgrep -f "$1" >/dev/null
}

# Signals

@test "a signal while attaching: nothing is left, and a launched command never runs" {
	start_target "$STORM" hitting
	exits 137 "$FAULTS/at_first_link" 9 sdttrace -p "$TARGET" -c 'usdt:storm:*'
	exits 0 "$FAULTS/at_first_link" 2 sdttrace -p "$TARGET" -c 'usdt:storm:*'
	expect_refusal 'Stopped before tracing began'
	expect_untouched
	cp "$STORM" "$FAULTS/libstorm.so" .
	for outcome in '15 0' '9 137'; do
		exits "${outcome#* }" "$FAULTS/at_first_link" "${outcome% *}" sdttrace -c 'usdt:storm:*' -- "$T/storm" burst
		wait_until is_gone "$T/storm"
		expect_no_text out READY
	done
}

@test "a signal while tracing a busy target, and another while detaching" {
	start_target "$STORM" hitting
	start_tracer sdttrace -p "$TARGET" -c "${BOTH[@]}"
	kill -KILL "$TRACER"
	await "$TRACER" 137
	for signals in 'INT INT' 'TERM TERM' 'INT KILL'; do
		start_tracer sdttrace -p "$TARGET" --format json -c "${BOTH[@]}"
		kill "-${signals% *}" "$TRACER"
		# Detaching starts when the report is out.
		POLL=0.002 wait_for_text out '"summary"' "$TRACER"
		kill "-${signals#* }" "$TRACER" || true
		await "$TRACER" any
		[[ $status == 0 || $status$signals == 137*KILL ]]
		expect_report
	done
	expect_untouched
}

@test "SIGKILL while the kernel is putting breakpoints in, or taking them out" {
	needs uprobe_multi
	for phase in 0 1; do
		start_target "$STORM" killing "$phase"
		spawn_tracer sdttrace -p "$TARGET" -c usdt:many:sites
		echo "$TRACER" >&"$TARGET_INPUT"
		if ((phase)); then
			wait_for_text target ATTACHED "$TARGET"
			kill -INT "$TRACER"
		fi
		wait_for_text target DONE "$TARGET"
		await "$TRACER" any
		expect_untouched
	done
}

# kill_with_a_straggler thread|child COMMAND...
kill_with_a_straggler() {
	start_target "$STORM" hitting
	start_tracer "$FAULTS/last_to_let_go" "$@" -p "$TARGET"
	kill -INT "$TRACER"
	await "$TRACER" 137
	expect_untouched
}

@test "SIGKILL while a thread of the tracer is ending" {
	kill_with_a_straggler thread sdttrace -c "${BOTH[@]}"
	kill_with_a_straggler thread stateprof --wall=sample --mark pid@usdt:storm:program
}

@test "SIGKILL while a helper still has a copy of every link" {
	kill_with_a_straggler child sdttrace -c "${BOTH[@]}"
}

# A held thread spins in the kernel, and the fifteenth field is its time there. A hold that has expired will do too.
is_held() {
	local fields
	read -ra fields <"/proc/$1/stat" || return 0
	((fields[14] > 20))
}

@test "a thread that is held for a killed tracer goes on" {
	start_target "$FX/loader" "$FX/libplugin.so"
	start_tracer sdttrace -p "$TARGET" --wait usdt:plugin:call
	kill -STOP "$TRACER"
	release_target
	wait_until is_held "$TARGET"
	kill -KILL "$TRACER"
	await "$TARGET"
	expect_text target 'TRUTH plugin:call 21'
}

# bats test_tags=host
@test "a launched command runs on after the tracer is killed or told to end" {
	for outcome in 'KILL 137' 'TERM 0'; do
		start_target sdttrace -c -o out --format json "${BOTH[@]}" -- "$STORM" hitting
		kill "-${outcome% *}" "$TARGET"
		await "$TARGET" "${outcome#* }"
		release_target
		release_target
		wait_until has_text target UNTOUCHED
	done
	expect_report
	expect_text target 'is still running'
}

# Targets

# bats test_tags=host
@test "the target exits during the attach" {
	start_target "$STORM" hitting
	spawn_tracer "$FAULTS/at_first_link" 19 sdttrace -p "$TARGET" --format json -c "${BOTH[@]}"
	wait_until has_text "/proc/$TRACER/stat" ') T '
	kill -KILL "$TARGET"
	await "$TARGET" 137
	kill -CONT "$TRACER"
	await "$TRACER"
	expect_counts 'storm:program 0' 'storm:library 0'
}

@test "the target execs, or forks, in a storm during the attach" {
	for storm in 'storm execing' 'storm forking' 'storm-lld forking'; do
		echo "with $storm"
		start_target "$FAULTS/${storm% *}" "${storm#* }" 8
		start_tracer sdttrace -p "$TARGET" --format json -c usdt:storm:last usdt:storm:library
		run_storm
		stop_tracer
		# Children that get semaphores of their own can be late, and the tracer then says so.
		has_text err 'raised in each process' || expect_equal "$(count_of storm:last)" 8
		expect_untouched
	done
}

@test "1,000 threads" {
	start_target "$STORM" threads 1000
	start_tracer sdttrace -p "$TARGET" --format json --by tid --max-keys 4000 "${BOTH[@]}"
	run_storm
	stop_tracer
	expect_equal "$(records row probe count | sort | uniq -c | xargs)" '1000 storm:library 1 1000 storm:program 1'
	expect_untouched
}

@test "10,000 short-lived children, or 500 under emulation, with few descriptors" {
	local children=10000
	! in_guest || children=500
	start_target "$STORM" children "$children"
	start_tracer prlimit --nofile=128 sdttrace -p "$TARGET" --format json -c "${BOTH[@]}"
	run_storm
	stop_tracer
	expect_equal "$(count_of storm:program)" "$children"
	expect_text err "a new child's first hits can be missed"
	expect_no_text err 'could not be probed'
	[[ $(<err) =~ never\ probed\ in\ ([0-9]+)\ child ]]
	((BASH_REMATCH[1] + $(count_of storm:library) <= children))
	expect_untouched
}

# bats test_tags=host
@test "--exact misses nothing in a library, in any child" {
	start_target "$STORM" children 100
	start_tracer sdttrace -p "$TARGET" --format json -c --exact "${BOTH[@]}"
	run_storm
	stop_tracer
	expect_counts 'storm:program 100' 'storm:library 100'
	expect_no_text err warning
	expect_untouched
}

@test "semaphores that lld put beside read-only data last through forks and execs" {
	start_target "$FAULTS/storm-lld" children 200
	start_tracer sdttrace -p "$TARGET" --format json -c usdt:storm:program
	run_storm
	stop_tracer
	expect_counts 'storm:program 200'
	expect_untouched
	trace_command sdttrace -c usdt:storm:program -- "$FAULTS/storm-lld" again 3
	expect_counts 'storm:program 4'
}

# Other tracers, and readers

@test "two tracers on one marker each see all, and one outlasts the other" {
	start_target "$STORM" burst 100
	local tracers=() name
	for name in first second killed; do
		start_tracer sdttrace -p "$TARGET" --format json -o "$name" -c "${BOTH[@]}"
		tracers+=("$TRACER")
	done
	kill -KILL "$TRACER"
	await "$TRACER" 137
	run_storm
	for pid in "${tracers[@]::2}"; do
		kill -INT "$pid"
		await "$pid"
	done
	cat first second >out
	expect_counts 'storm:'{program,program,library,library}' 100'
	expect_untouched
}

# bats test_tags=host
@test "a closed pipe ends the trace quietly" {
	start_target "$STORM" hitting
	exits 0 bash -o pipefail -c "sdttrace -p $TARGET usdt:storm:program | head -n 2"
	expect_equal "$(grep -c storm:program out)" 2
	expect_no_text err 'sdttrace:'
	expect_untouched
}

# bats test_tags=host
@test "a full disk is an error, for events and for totals" {
	start_target "$STORM" hitting
	mkdir small
	# shellcheck disable=SC2016 # for the inner shell
	exits 1 unshare --mount sh -c 'mount -t tmpfs -o size=4k small small && exec "$@"' - \
		sdttrace -p "$TARGET" usdt:storm:program -o small/events
	expect_text err 'cannot write to small/events: No space left' incomplete
	exits 1 sdttrace -p "$TARGET" usdt:storm:program -c -d 1ms -o /dev/full
	expect_text err 'No space left'
	expect_untouched
}

# At about 100 kB a second, the ring's backlog would take minutes.
read_slowly() {
	local text silence
	exec {silence}<> <(:)
	while IFS= read -r -N 4096 text; do
		printf %s "$text"
		read -r -t 0.04 -u "$silence" || true
	done
	printf %s "$text"
}

# bats test_tags=host
@test "with a reader too slow for a flood, printed plus lost is exact, and Ctrl-C does not wait for it" {
	local hits=300000
	start_target "$STORM" burst "$hits"
	mkfifo pipe
	in_background eval 'read_slowly <pipe >slow'
	local reader=$!
	start_tracer sdttrace -p "$TARGET" --format json -o pipe usdt:storm:program
	run_storm
	stop_tracer
	await "$reader"
	mv slow out
	read -r events lost <<<"$(records summary events lost)"
	((events > 0 && lost > hits / 2))
	expect_equal $((events + lost)) "$hits"
	expect_equal "$(records event probe | wc -l)" "$events"
	expect_untouched
}

# bats test_tags=host
@test "Ctrl-C ends a trace whose reader takes nothing" {
	start_target "$STORM" burst 20000
	mkfifo pipe
	exec {never_read}<>pipe
	start_tracer sdttrace -p "$TARGET" -o pipe usdt:storm:program
	run_storm
	stop_tracer
	exec {never_read}<&-
	[[ $(<err) =~ ([0-9]+)\ events,\ ([0-9]+)\ lost ]]
	expect_equal $((BASH_REMATCH[1] + BASH_REMATCH[2])) 20000
	expect_untouched
}

# bats test_tags=host
@test "-d ends the counting on time, though the reader has paused" {
	start_target "$STORM" hitting 1
	mkfifo pipe
	exec {paused}<>pipe
	head -c 65536 /dev/zero | tr '\0' '\n' >pipe
	start_tracer sdttrace -p "$TARGET" -o pipe -d 200ms usdt:storm:program usdt:storm:last
	sleep 1
	run_storm
	in_background cat pipe >out {paused}<&-
	local reader=$!
	await "$TRACER"
	exec {paused}<&-
	await "$reader"
	expect_text out storm:program
	expect_no_text out storm:last
}

# bats test_tags=host
@test "nor does that pause add to the last wait, the last interval, a recording or a pin" {
	local figure
	start_target "$STORM" hitting 1
	mkfifo pipe
	exec {paused}<>pipe
	head -c 65536 /dev/zero | tr '\0' '\n' >pipe
	mkdir bpf
	start_tracer unshare --mount sh -c 'mount -t bpf bpf bpf && "$@" && tracepin show bpf/pin --format json >pinned' - \
		stateprof -p "$TARGET" -o pipe --format json --wall -i 100ms -d 500ms --record recording --pin bpf/pin
	sleep 3
	in_background cat pipe >out {paused}<&-
	local reader=$!
	await "$TRACER"
	exec {paused}<&-
	await "$reader"
	for figure in "$(jq -s 'map(select(.type == "total").off_cpu_ns) | add' out)" "$(jq '.elapsed_ns // empty' out)" \
		"$(jq -s 'map(select(.type == "row")) | unique_by(.interval) | map(.interval_ns) | add' out)" \
		"$(tracereport recording --format json | jq '.elapsed_ns // empty')" "$(jq '.elapsed_ns // empty' pinned)"; do
		((figure > 300000000 && figure < 1500000000)) || fail "$figure ns in a trace of half a second"
	done
}

# Machines

@test "with no privilege it refuses, and with only CAP_BPF and CAP_PERFMON it traces" {
	local capable=("${AS_NOBODY[@]}" --{inh,ambient}-caps='+bpf,+perfmon')
	share_with_nobody "$BUILD/bin/"{sdttrace,functrace} "$STORM" "$FAULTS/libstorm.so" "$FX/closer-static"
	start_target "${AS_NOBODY[@]}" ./storm burst 10
	exits 1 "${AS_NOBODY[@]}" ./sdttrace -p "$TARGET" usdt:storm:program
	expect_refusal CAP_BPF
	if has uprobe_multi; then
		start_tracer "${capable[@]}" ./sdttrace -p "$TARGET" --format json -c "${BOTH[@]}"
		run_storm
		stop_tracer
		expect_counts 'storm:program 10' 'storm:library 10'
	else
		exits 1 "${capable[@]}" ./sdttrace -p "$TARGET" usdt:storm:program
		expect_refusal CAP_SYS_ADMIN
	fi
	expect_untouched
	exits 0 "${capable[@]}" ./functrace --ip sys_close -c --format json -o counts -- ./closer-static 7
	mv counts out
	expect_counts 'sys_close 7'
}

# bats test_tags=host
@test "a kernel with no BTF is named as the cause, and --btf stands in" {
	# shellcheck disable=SC2016 # for the inner shell
	local without_btf=(unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' -)
	cp /sys/kernel/btf/vmlinux btf
	start_target "$STORM" burst 10
	exits 1 "${without_btf[@]}" sdttrace -p "$TARGET" usdt:storm:program
	expect_refusal BTF --btf
	exits 1 "${without_btf[@]}" functrace -p "$TARGET" --ip sys_close
	expect_refusal BTF --btf
	start_tracer "${without_btf[@]}" sdttrace --btf btf -p "$TARGET" --format json -c "${BOTH[@]}"
	run_storm
	stop_tracer
	expect_counts 'storm:program 10' 'storm:library 10'
	expect_untouched
}

# bats test_tags=host
@test "every descriptor limit gives the true count, or names the limit" {
	local limit refusals=0
	start_target "$STORM" crowd 3
	for ((limit = 6; ; limit++)); do
		spawn_tracer prlimit --nofile="$limit" sdttrace -p "$TARGET" --format json -c "${BOTH[@]}"
		wait_until has_text_or_ended err $'\nTracing ' "$TRACER"
		! has_text err $'\nTracing ' || break
		await "$TRACER" 1
		expect_refusal 'ulimit -n'
		refusals=$((refusals + 1))
	done
	run_storm
	stop_tracer
	expect_counts 'storm:program 3' 'storm:library 3'
	((refusals > 0))
	expect_untouched
}

# What every command test shares. A test reads as: start a target, trace it, compare with what it says is true.
#
#	start_target "$FX/app"
#	trace_target sdttrace 'usdt:app:*'
#	expect_truth 'probe values'
#
# $T is the test's own folder. The tracer writes to $T/out and $T/err, and the target to $T/target.
# `# bats test_tags=host` (or file_tags) keeps a test out of the guests: use it for what does not depend on the kernel.
# `# bats test_tags=guest` keeps it off the host: use it for whatever traces the whole machine or a system library.
# `x86` keeps it off arm64: it needs x86 code, a real CPU's speed, or a program that tests/vm/fetch-arm64 leaves out.
# `arm64` keeps it off x86.
# Starting a process is slow under emulation, so the helpers keep to the shell's builtins where they can.
#
# shellcheck disable=SC2034 # the variables are for the tests

TOP=${BATS_TEST_DIRNAME%/tests/cli}
BUILD=${BUILD:-$TOP/build}
FX=$BUILD/fixtures/cli
FAULTS=$BUILD/fixtures/faults
PATH=$BUILD/bin:$PATH:/usr/sbin
for POSTGRES_BIN in /usr/lib/postgresql/*/bin; do :; done # the newest
AS_NOBODY=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
# tests/run-here turns address randomisation off in guests; this prefix turns it on again.
RANDOMISED=(${PROBEKIT_GUEST:+setarch $HOSTTYPE})
# Set on x86-64 alone, as in: for program in app ${X86:+app-32}
[ "$HOSTTYPE" = x86_64 ] && X86=1 || X86=
# The kernel's own frames in a system call: its wrapper's prefix, a function on the way there, and the outermost.
if [ -n "$X86" ]; then
	WRAPPER=__x64_ DISPATCHER=do_syscall_64 KERNEL_ENTRY=entry_SYSCALL_64
else
	WRAPPER=__arm64_ DISPATCHER=do_el0_svc KERNEL_ENTRY=el0t_64_sync
fi
BATS_TEST_NAME_PREFIX=${BATS_TEST_FILENAME##*/}
BATS_TEST_NAME_PREFIX="${BATS_TEST_NAME_PREFIX%.bats}: "

setup() {
	common_setup
}

teardown() {
	common_teardown
}

common_setup() {
	# bats notes the stack before every command, which is slow. Once, at the failure, is enough.
	trap - DEBUG
	trap note_failure ERR
	BATS_DEBUG_LAST_STACK_TRACE=() BATS_DEBUG_LASTLAST_STACK_TRACE=()
	T=$BATS_TEST_TMPDIR
	declare -gA running=()
	deferred=()
	export XDG_CACHE_HOME=$T/cache DEBUGINFOD_URLS=
	export ASAN_OPTIONS=log_path=$T/sanitizer:exitcode=99 UBSAN_OPTIONS=log_path=$T/sanitizer:print_stacktrace=1
	cd "$T" || return
}

# Replaces the function of bats 1.8 that starts `date` twice a test. Later versions give it a variable to set.
get_mills_since_epoch() {
	# shellcheck disable=SC2059 # it is an option
	printf ${1:+-v "$1"} %d $((${EPOCHREALTIME/[.,]/} / 1000))
}

note_failure() {
	BATS_ERROR_STATUS=$?
	bats_capture_stack_trace
	BATS_DEBUG_LAST_STACK_TRACE_IS_VALID=1
}

common_teardown() {
	local pid i reports
	trap - ERR
	[ -z "${POSTMASTER:-}" ] || stop_postgres
	for pid in "${!running[@]}"; do
		kill -KILL -- "-$pid" || true
		wait "$pid" || true
	done 2>/dev/null
	for ((i = ${#deferred[@]} - 1; i >= 0; i--)); do
		eval "${deferred[i]}" || true
	done
	[ -n "$BATS_TEST_COMPLETED$BATS_TEST_SKIPPED" ] || tail -v -n 15 "$T"/{err,out,target} 2>/dev/null | cut -c 1-400
	reports=("$T"/sanitizer.*)
	[ ! -e "${reports[0]}" ] || fail "$(cat "${reports[@]}")" || return
	# bats keeps each test's folder until the whole run ends, and a guest's /tmp is only half of its memory.
	! in_guest || rm -rf --one-file-system "${T:?}"/* || true
}

# defer COMMAND...: runs it after the test, when the test's processes have ended.
defer() {
	deferred+=("${*@Q}")
}

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# Kernels

in_guest() {
	[ -n "${PROBEKIT_GUEST:-}" ]
}

kernel_at_least() {
	local major minor
	IFS=.- read -r major minor _ </proc/sys/kernel/osrelease
	((major > $1 || (major == $1 && minor >= $2)))
}

# has FEATURE. It does not ask the commands, since a command that misjudged the kernel would then skip its own tests.
# Probes in kernel functions are left to the guests.
has() {
	case $1 in
	guest | kprobes) in_guest ;;
	fentry) in_guest && { [ -n "$X86" ] || kernel_at_least 6 4; } ;;
	host) ! in_guest ;;
	kprobe_multi) in_guest && kernel_at_least 6 12 && [ -n "$X86" ] ;;
	uprobe_multi) kernel_at_least 6 6 ;;
	python_calls) [[ $(realpath /usr/bin/python3) == *3.11 ]] ;; # later versions have no markers for them
	*) fail "no such feature: $1" || exit ;;
	esac
}

needs() {
	has "$1" || skip "needs $1"
}

# Processes

# in_background COMMAND...: its pid is $!. It gets a process group for teardown to end, and does not ignore SIGINT.
in_background() {
	set -m
	"$@" <&0 3>&- 4>&- &
	set +m
	running[$!]=1
}

# await PID [STATUS]: waits for the process to end with that status, 0 by default, or with `any`. Sets $status.
await() {
	status=0
	wait "$1" 2>/dev/null || status=$?
	unset "running[$1]"
	[[ ${2:-0} == @(any|"$status") ]] || fail "process $1 ended with status $status, not ${2:-0}"
}

# wait_until COMMAND...: polls. The test's time limit ends a wait that is in vain.
wait_until() {
	[ -n "${silent_pipe:-}" ] || exec {silent_pipe}<> <(:)
	until "$@"; do
		read -r -t "${POLL:-0.03}" -u "$silent_pipe" || true
	done
}

has_text() {
	[[ -e $1 && $'\n'$(<"$1") == *"$2"* ]]
}

has_text_or_ended() {
	has_text "$1" "$2" || ! kill -0 "$3" 2>/dev/null
}

# wait_for_text FILE TEXT PID: fails if the process ends without having written the text.
wait_for_text() {
	wait_until has_text_or_ended "$@"
	has_text "$1" "$2" || fail "process $3 ended without writing: $2"
}

# start_target COMMAND...: returns when it has said READY. Sets $TARGET, and $TARGET_INPUT for release_target.
# For a second target, name another file: TARGET_OUTPUT=other start_target ...
start_target() {
	local file=${TARGET_OUTPUT:-$T/target}
	: >"$file"
	exec {TARGET_INPUT}<> <(:)
	in_background "${RANDOMISED[@]}" "$@" <&"$TARGET_INPUT" >"$file" 2>&1
	TARGET=$!
	wait_for_text "$file" $'\nREADY' "$TARGET"
}

# release_target [INPUT]
# shellcheck disable=SC2120
release_target() {
	echo >&"${1:-$TARGET_INPUT}"
}

# spawn_tracer COMMAND...: returns at once. Sets $TRACER.
spawn_tracer() {
	: >"$T/err"
	in_background "$@" </dev/null >"$T/out" 2>"$T/err"
	TRACER=$!
}

# start_tracer COMMAND...: returns when its probes are live.
start_tracer() {
	spawn_tracer "$@"
	wait_for_text "$T/err" $'\nTracing ' "$TRACER"
}

stop_tracer() {
	kill -"${1:-INT}" "$TRACER"
	await "$TRACER"
}

# Lets the target go, and waits for it and for the tracer, which must both succeed.
finish() {
	release_target
	await "$TARGET"
	await "$TRACER"
}

# The same, with the tracer stopped while the target runs, so that nothing empties the ring.
finish_unread() {
	kill -STOP "$TRACER"
	release_target
	await "$TARGET"
	kill -CONT "$TRACER"
	await "$TRACER"
}

# trace_target TRACER OPTION...: traces $TARGET to its end, in JSON.
trace_target() {
	start_tracer "$1" -p "$TARGET" --format json "${@:2}"
	finish
}

# trace_command TRACER OPTION... -- COMMAND...: traces a launched command, in JSON. `STATUS=3 trace_command` expects 3.
trace_command() {
	in_background "${RANDOMISED[@]}" "$1" --format json -o "$T/out" "${@:2}" </dev/null >"$T/target" 2>"$T/err"
	await $! "${STATUS:-0}"
}

# exits STATUS COMMAND...: runs it with its output in $T/out and $T/err.
exits() {
	in_background "${@:2}" </dev/null >"$T/out" 2>"$T/err"
	await $! "$1"
}

# Lets the user nobody into $T, and copies the files there: the checkout may be closed to others.
share_with_nobody() {
	chmod 1777 "$T"
	chmod o+x "$BATS_RUN_TMPDIR" "${T%/*}"
	cp "$@" "$T"
}

# Results

# records TYPE FIELD...: a line for each JSON record of that type in $T/out. See tests/fixtures/cli/pick.c.
records() {
	"$FX/pick" "$T/out" "$@"
}

# expect_equal ACTUAL EXPECTED
expect_equal() {
	[ "$1" = "$2" ] || fail "expected: $2" "but got:  $1"
}

# expect_same_lines ACTUAL EXPECTED: in any order.
expect_same_lines() {
	[ "$1" = "$2" ] || [ "$(sort <<<"$1")" = "$(sort <<<"$2")" ] ||
		fail "missing (<) and unexpected (>) lines:" "$(diff <(sort <<<"$2") <(sort <<<"$1") | head -n 40)"
}

# expect_records TYPE 'FIELD...' LINE...
expect_records() {
	local fields actual
	read -ra fields <<<"$2"
	actual=$(records "$1" "${fields[@]}")
	local IFS=$'\n'
	expect_same_lines "$actual" "${*:3}"
}

# expect_counts 'PROBE COUNT'...
expect_counts() {
	expect_records row 'probe count' "$@"
}

# expect_truth 'FIELD...' [PATTERN]: the events are the target's TRUTH lines, or those that start with the pattern.
expect_truth() {
	local line lines truth=()
	mapfile -t lines <"$T/target"
	for line in "${lines[@]}"; do
		# shellcheck disable=SC2053 # it is a pattern
		[[ $line != "TRUTH "${2:-}* ]] || truth+=("${line#TRUTH }")
	done
	((${#truth[@]})) || fail "the target printed no such truth"
	expect_records event "$1" "${truth[@]}"
}

# expect_text FILE TEXT...
expect_text() {
	local text
	for text in "${@:2}"; do
		has_text "$1" "$text" || fail "$1 lacks: $text" || return
	done
}

expect_no_text() {
	! has_text "$1" "$2" || fail "$1 has: $2"
}

# expect_match FILE REGEX
expect_match() {
	[[ $(<"$1") =~ $2 ]] || fail "$1 does not match: $2"
}

# expect_refusal TEXT...: standard error is a short message of our own with these words, and tracing never began.
expect_refusal() {
	local lines
	mapfile -t lines <"$T/err"
	((${#lines[@]} >= 1 && ${#lines[@]} <= 8)) || fail "the message has ${#lines[@]} lines"
	expect_no_text "$T/err" 'libbpf:'
	expect_no_text "$T/err" $'\nTracing '
	expect_text "$T/err" "$@"
}

# PostgreSQL

# start_postgres [OPTION...]: a private cluster and binary, on a Unix socket only. Sets $POSTMASTER, $POSTGRES (the
# binary), and the PG variables that `sql` and "$POSTGRES_BIN/pgbench" use.
start_postgres() {
	share_with_nobody "$POSTGRES_BIN/postgres"
	tar -xf "$FX/cluster.tar" -C "$T"
	POSTGRES=$T/postgres
	export PGHOST=$T PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
	in_background "${AS_NOBODY[@]}" "$POSTGRES" -D "$T/data" -k "$T" "$@" </dev/null >"$T/target" 2>&1
	POSTMASTER=$!
	wait_for_text "$T/target" 'ready to accept connections' "$POSTMASTER"
}

# Backends leave the postmaster's process group, so it has to end them itself.
stop_postgres() {
	kill -QUIT "$POSTMASTER" 2>/dev/null || true
	await "$POSTMASTER" any
	POSTMASTER=
}

# sql STATEMENT...: sends them one by one on a new connection.
sql() {
	"$POSTGRES_BIN/psql" -XAtq "${@/#/--command=}"
}

# What the tests of pinned traces share. $BPF is a BPF file system that only commands run with `inside` can see.
#
# shellcheck disable=SC2034 # the variables are for the tests

PINS=$BUILD/fixtures/pins

# The namespace goes with the process that holds it, and takes every pin along. A guest is thrown away in any case.
setup() {
	common_setup
	BPF=$T/bpf DIR=$T/bpf/trace INSIDE=() orders=0
	mkdir "$BPF"
	if in_guest; then
		mount -t bpf bpf "$BPF"
		defer umount "$BPF"
	else
		# shellcheck disable=SC2016
		TARGET_OUTPUT=holder start_target unshare --mount sh -c 'mount -t bpf bpf "$0" && echo READY && read -r _' "$BPF"
		INSIDE=(nsenter "--mount=/proc/$TARGET/ns/mnt" "--wd=$T")
	fi
}

# inside STATUS COMMAND...: as `exits`.
inside() {
	exits "$1" "${INSIDE[@]}" "${@:2}"
}

# detach TRACER OPTION...: pins a trace of $TARGET in $DIR.
detach() {
	inside 0 "$1" -p "$TARGET" --pin "$DIR" --detach "${@:2}"
}

# The target is a launched command that its tracer has left running.
adopt_command() {
	TARGET=$(sed -n 's/.* runs on as process \(.*\)\./\1/p' "$T/err")
	defer kill -KILL "$TARGET"
}

show_json() {
	inside 0 tracepin show "$DIR" --format json
}

# order WORD: returns when the worker has obeyed.
order() {
	echo "$1" >&"$TARGET_INPUT"
	wait_for_text "$T/target" $'\n'"DONE $((++orders)) " "$TARGET"
}

expect_semaphore() {
	order tell
	expect_text "$T/target" "DONE $orders SEMAPHORE $1"
}

expect_no_pins() {
	expect_equal "$("${INSIDE[@]}" find "$BPF" -mindepth 1 ! -name '*.debug')" ''
}

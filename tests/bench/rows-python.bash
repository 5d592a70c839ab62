# Sampling Python. py-spy is a peer only where it is installed, as Debian has no package of it.

PYTHON_REQUESTS=60000

start_python_workload() {
	if [ ! -e workload ]; then
		cp "$BUILD/fixtures/frames/python3" .
		printf '#!/bin/sh\nexec ./python3 -S %q "$%d"\n' "$HERE/workload.py" 2 >workload
		chmod +x workload
		mkfifo to-workload from-workload
	fi
	start_workload requests "$PYTHON_REQUESTS"
}

# shellcheck disable=SC2016 # for the inner shell
python_trial() {
	start_python_workload
	case $1 in
	probekit) start_tracer stateprof -p "$TARGET" -F 99 --format folded -o stacks ;;
	py-spy) start_tracer sh -c 'echo Tracing >&2; exec py-spy record --native -r 99 -f raw -o stacks -p "$0"' "$TARGET" ;;
	esac
	# The kernel is still tidying up after the last tracer, and this one is still starting.
	sleep 0.2
	finish_workload
	[ "$1" != untraced ] || return 0
	grep -q 'middleware (.*workload.py:[0-9]*);handle_order (' stacks || fail_trial "it has no Python frames"
	rm stacks
}

row_python() {
	local contender peers=()
	! command -v py-spy >/dev/null || peers=(py-spy)
	heading "sample Python at 99 Hz, with Python and native frames"
	interleave 11 python_trial untraced probekit "${peers[@]}"
	ratio stretch probekit untraced 1.01
	for contender in probekit "${peers[@]}"; do
		ratio ns "$contender" untraced
		figure cpu_ms "$contender"
		figure with_maps_mib "$contender"
	done
	if ((${#peers[@]})); then
		ratio stretch py-spy untraced
		ratio cpu_ms probekit py-spy 1
	else
		echo "  py-spy is not installed, so there is no figure for it"
	fi
}

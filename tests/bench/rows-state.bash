# Classifiers and tags. The classifier is examples/custom_labels.bpf.c, which searches a list of labels.

# labelled_workload KIND: has start_workload run that build of the workload.
labelled_workload() {
	[ -e workload ] || { cp "$BUILD/bench/workload-$1" workload && mkfifo to-workload from-workload; }
}

# A contender is WORKLOAD-SOURCE.
source_trial() {
	labelled_workload "${1%%-*}"
	start_workload compute "$COMPUTATIONS"
	case ${1#*-} in
	watch) start_tracer stateprof -p "$TARGET" -F 99 --watch phase ;;
	classifier) start_tracer stateprof -p "$TARGET" -F 99 --classifier "$BUILD/bench/classifier.bpf.o" ;;
	tag) start_tracer stateprof -p "$TARGET" -F 99 --tag tenant ;;
	esac
	# The kernel is still tidying up after the last tracer, and this one is still starting.
	sleep 0.2
	finish_workload
	[[ $1 == *-untraced ]] || grep -q '^EXECUTE' out || fail_trial "no sample had the state"
}

row_sources() {
	local contender
	heading "sample at 99 Hz with a classifier, with OpenTelemetry's tag and with Go's; --watch is the cheapest source"
	interleave 15 source_trial otel-{untraced,watch,classifier,tag} go-{untraced,tag}
	ratio stretch otel-watch otel-untraced
	ratio stretch otel-classifier otel-untraced 1.01
	ratio stretch otel-tag otel-untraced 1.01
	ratio stretch go-tag go-untraced 1.01
	for contender in otel-{watch,classifier,tag} go-tag; do
		figure cpu_ms "$contender"
		figure with_maps_mib "$contender"
	done
}

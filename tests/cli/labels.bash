# shellcheck shell=bash
# What the tests of classifiers, tags and goroutines share. Go's programs are in the folder $TENANTS.

LX=$BUILD/fixtures/labels
TENANTS=$LX

# expect_shares PROFILE [TRUTH]: each stage's share in that JSON is within 2 points of its share in the lines
# "TRUTH STAGE NANOSECONDS" of the file `target`, or of another profile.
expect_shares() {
	local word stage amount all=0 all_true=0 error limit=20
	local -A truth measured
	while read -r word stage amount; do
		[ "$word" != TRUTH ] || truth[$stage]=$amount all_true=$((all_true + amount))
	done <"${2:-target}"
	while read -r amount stage; do
		measured[$stage]=$amount all=$((all + amount))
	done < <("$FX/pick" "$1" row time_ns key)
	# What Go's scheduler and profiler do is no stage's, and costs much under emulation.
	all=$((all - ${measured[none]:-0}))
	# On a loaded machine Go's profiler loses samples, which can all be of one stage.
	[ -z "${2:-}" ] || ((all_true >= all)) || limit=$((limit + 1000 * (all - all_true) / all))
	for stage in PARSE PLAN EXECUTE; do
		error=$((1000 * ${measured[$stage]:-0} / all - 1000 * truth[$stage] / all_true))
		((${error#-} <= limit)) || fail "$stage is off by $error in 1000:" "$(cat "$1" "${2:-target}")" || return
	done
	((all > all_true / 2)) || fail "only $all of $all_true ns were in a stage:" "$(cat "$1")"
}

# profile_spin OPTION...: profiles $TARGET to its end, into `out`.
profile_spin() {
	trace_target stateprof -F 997 "$@"
}

# profile_sleepers PROGRAM MODE OPTION...: profiles it for a moment, once all its threads sleep.
profile_sleepers() {
	start_target "$1" "$2"
	wait_until all_asleep
	start_tracer stateprof -p "$TARGET" --wall --format json "${@:3}"
	stop_tracer
}

all_asleep() {
	local file
	for file in /proc/"$TARGET"/task/*/stat; do
		has_text "$file" ') S ' || return
	done
}

# expect_waits STATE...: each has one wait that began before the trace.
expect_waits() {
	local state
	records row key off_cpu_count >waits
	for state; do
		expect_text waits $'\n'"$state 1" || fail "$(cat waits)" || return
	done
	expect_no_text waits unknown
}

# expect_go_labels KIND...
expect_go_labels() {
	local kind
	for kind; do
		trace_command sdttrace uprobe:main.hit --tag tenant --print arg0,state -- "$TENANTS/$kind" labels
		expect_truth values
	done
}

# expect_served 'HIT STATE COUNT'...: the hits of `tenants serve`, where N stands for each request's number.
expect_served() {
	local line number hit state count lines=()
	for line; do
		read -r hit state count <<<"$line"
		if [ "$hit" = 0 ]; then
			lines+=("$line")
		else
			for number in {1..8} {11..18} {21..28}; do
				lines+=("$((${hit//N/number})) ${state//N/$number} $count")
			done
		fi
	done
	expect_records row 'key count' "${lines[@]}"
}

# expect_goroutine_state KIND
expect_goroutine_state() {
	trace_command sdttrace uprobe:main.hit --mark arg0@uprobe:main.begin --phase busy=uprobe:main.begin,uprobe:main.end \
		--by arg0,state -- "$TENANTS/$1" serve
	expect_served '0 none/none 24' 'N N/busy 3' '100+N N/none 1'
}

expect_goroutine_gates() {
	trace_command sdttrace uprobe:main.hit --within uprobe:main.inside --by arg0 -- "$TENANTS/tenants-cgo" serve
	expect_records row 'key count' {{1..8},{11..18},{21..28}}' 3'
	trace_command sdttrace uprobe:main.hit --start uprobe:main.begin --stop uprobe:main.end --by arg0 -- \
		"$TENANTS/tenants" serve
	expect_records row 'key count' {{1..8},{11..18},{21..28}}' 3'
}

# expect_agrees_with_pprof KIND
expect_agrees_with_pprof() {
	start_target "$TENANTS/$1" spin own.pprof
	profile_spin --tag tenant
	expect_shares out
	go tool pprof -tags -unit=ns own.pprof >tags 2>/dev/null
	sed -En 's/^ *([0-9]+)[.0-9]*ns .*: (PARSE|PLAN|EXECUTE)$/TRUTH \2 \1/p' tags >pprof-truth
	expect_shares out pprof-truth
}

# Runs the commands of docs/recipes.md as the page spells them, several at once over one workload.
#
#	start_recipe gc "$TARGET" 'python:gc__start --latency'
#	...
#	stop_recipes
#	results_of gc
#
# shellcheck disable=SC2034 # the variables are for the tests

RECIPES=$BUILD/fixtures/recipes

# start_recipe NAME PID REGEX: the one recipe that matches, in JSON. It returns when the probes are live.
start_recipe() {
	local lines
	mapfile -t lines < <(sed -n 's/ *# .*//; /^[a-z]* -p PID/p' "$TOP/docs/recipes.md" | grep -E -- "$3")
	((${#lines[@]} == 1)) || fail "${#lines[@]} recipes match $3"
	eval "in_background ${lines[0]/PID/$2} --format json </dev/null >$1.out 2>$1.err"
	recipe_tracers+=($!)
	wait_for_text "$1.err" $'\nTracing ' $! || fail "$(<"$1.err")"
}

# A tracer whose target has gone has ended by itself.
stop_recipes() {
	local pid
	kill -INT "${recipe_tracers[@]}" 2>/dev/null || true
	for pid in "${recipe_tracers[@]}"; do
		await "$pid"
	done
	recipe_tracers=()
}

# results_of NAME: makes them the ones that `records` and the like read.
results_of() {
	cp "$1.out" out
	cp "$1.err" err
}

# said WORD: the rest of each line of the target that starts with it.
said() {
	sed -n "s/^$1 //p" target
}

# total_of 'JQ-CONDITION' FIELD: over the rows that meet it.
total_of() {
	jq -s "[.[] | select(.type == \"row\" and ($1)) | .$2] | add // 0 | floor" out
}

# expect_about SAMPLED TRUTH: a few dozen samples give no more than this.
expect_about() {
	(($1 * 2 > $2 && $1 < $2 * 2)) || fail "sampled $1, but the program says $2"
}

# expect_all_named FILE: a built-in declaration fits each of its markers.
expect_all_named() {
	exits 0 sdttrace -l -x "$1" --format json
	(($(jq -s '[.[].args[]?] | length' out) > 0))
	expect_equal "$(jq -r 'select(any(.args[]?; .name | test("^arg[0-9]"))) | .probe' out)" ''
}

#!/usr/bin/env bats
# The README's examples, the recipes, the help, the manual pages and the completion say what the commands do.
# bats file_tags=host,x86

load helpers

# Leaves the words, and takes out what differs from run to run: numbers, their units, bars and padding.
shape() {
	sed -E 's/[0-9]+(\.[0-9]+)?(ns|us|ms|s|%)?/N/g; s/[^ -~]//g; s/ +/ /g; s/^ | $//g'
}

@test "the README's examples print what it shows" {
	local line shown examples=0 in_example=
	mkdir build && ln -s "$FX/../../examples" build/examples
	while IFS= read -r line <&5; do
		case $in_example$line in
		'```console') in_example=+ ;;
		'+```') in_example= ;;
		'+$ '*)
			eval "${line#$ }" </dev/null >out 2>&1
			shown=$(shape <out)
			examples=$((examples + 1))
			;;
		+*) [[ $'\n'$shown$'\n' == *$'\n'"$(shape <<<"$line")"$'\n'* ]] || fail "the README has: $line" ;;
		esac
	done 5<"$TOP/README.md"
	expect_equal "$examples" "$(grep -c '^\$ ' "$TOP/README.md")"
}

# run_recipes SECTION PID: each must attach, and report.
run_recipes() {
	local recipe recipes
	mapfile -t recipes < <(sed -n "/^## $1/,/^## /{ s/ *# .*//; s/ -d 30s//; /^[a-z]* -p PID/p }" "$TOP/docs/recipes.md")
	((${#recipes[@]} >= 4))
	for recipe in "${recipes[@]}"; do
		[[ $recipe != *python:function__* ]] || has python_calls || continue
		echo "$recipe"
		eval "exits 0 ${recipe/PID/$2} -d 1ms"
		expect_text err 'Tracing ' ' lost, '
	done
}

@test "the recipes for PostgreSQL and MySQL run" {
	start_postgres
	run_recipes PostgreSQL "$POSTMASTER"
	TARGET_OUTPUT=other start_target "$FX/mysql"
	run_recipes MySQL "$TARGET"
}

@test "the recipes for Python and the JVM run" {
	start_target "$FX/python3" -c 'print("READY", flush=True); input()'
	run_recipes Python "$TARGET"
	TARGET_OUTPUT=other start_target "$FX/jdk/bin/java" -XX:-UsePerfData -cp "$FX" Collect wait
	run_recipes 'The JVM' "$TARGET"
}

@test "each help starts with examples, and fits a screen" {
	for command in sdttrace functrace stateprof tracepin tracereport; do
		exits 0 "$command" --help
		expect_match out "^Examples:"$'\n'"  $command "
		(($(wc -l <out) <= 40 && $(wc -L <out) <= 100))
	done
}

@test "every option is in a help text and in a manual page" {
	local name letter options=0
	for command in sdttrace functrace stateprof; do "$command" --help; done >helps
	cat "$TOP"/docs/man/*.scd >manuals
	while read -r name letter; do
		expect_text manuals "*$name"
		[[ $name == @(--help|--probe) ]] || expect_match helps "[ [](${name}|-$letter)[^a-z-]"
		options=$((options + 1))
	done < <(sed -nE "s/^\t\{ \"(--[a-z-]+)\", '?(.).*/\1 \2/p" "$TOP/user/cli/options.c")
	((options > 50))
}

# completions 'LINE' ['REST OF IT']
completions() {
	# shellcheck source=/dev/null
	source "$TOP/packaging/bash-completion"
	COMP_LINE=$1${2:-} COMP_POINT=${#1} COMP_WORDBREAKS=' :=' _probekit
	printf '%s\n' "${COMPREPLY[@]}"
}

@test "completion offers markers, functions, options and their values" {
	expect_same_lines "$(completions "sdttrace -x $FX/mysql usdt:mysql:query")" $'query__start\nquery__done'
	expect_equal "$(completions 'sdttrace usdt:app:pl' " -- $FX/app")" plain
	expect_equal "$(completions "sdttrace uprobe:$FX/functions:order_ad")" order_add
	expect_same_lines "$(completions 'functrace --ip sys_read,sys_close')" $'sys_read,sys_close\nsys_read,sys_close_range'
	expect_equal "$(completions 'stateprof --wal')" --wall
	expect_equal "$(completions 'sdttrace --format per')" perfetto
	expect_equal "$(completions 'tracepin rem')" remove
	expect_equal "$(completions 'tracereport pg.db --fr')" --from
}

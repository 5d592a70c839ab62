# What the tests of source lines, inlined copies and debug files share.
# shellcheck disable=SC2034 # the variables are for the tests

PLACES=$BUILD/fixtures/places
SOURCES=$TOP/tests/fixtures/places

# line_of SOURCE NAME: the number of the line with the comment "LINE NAME".
line_of() {
	local text number=0
	while IFS= read -r text; do
		number=$((number + 1))
		[[ $text != *"LINE $2"?(" */") ]] || break
	done <"$SOURCES/$1"
	echo "$number"
}

# lines_named SOURCE NAME...: adds to $probes one for each of those lines, under its name.
lines_named() {
	local name
	for name in "${@:2}"; do
		probes+=("$name=uprobe:@$1:$(line_of "$1" "$name")")
	done
}

# expect_passes NAME...: each row has as many hits as the target has TRUTH lines of its name. With MAY_BE_MARKED set, it
# may be marked instead; otherwise it must not be.
expect_passes() {
	local name count mark truth rows=0
	while read -r name count mark; do
		truth=$(grep -cE "^TRUTH $name( |$)" "$T/target")
		rows=$((rows + 1))
		if [ "$mark" = optimised ]; then
			[ -n "${MAY_BE_MARKED:-}" ] || fail "$name is marked"
			expect_text "$T/err" 'warning: '
		else
			expect_equal "$name $count" "$name $truth"
		fi
	done < <(records row probe count partial)
	expect_equal "$rows" $#
}

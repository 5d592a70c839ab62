#!/usr/bin/env bats
# The language of values: arithmetic, pointers, casts, --types, and what is refused.

load helpers

LANGUAGES=$BUILD/fixtures/languages
REQUESTS=$LANGUAGES/requests

# agrees_with_c PROGRAM GROUP: names the first expression that differs.
agrees_with_c() {
	local list actual truth
	list=$("$1" list "$2")
	trace_command sdttrace uprobe:check --print "$list" -- "$1" run "$2"
	actual=$(records event values) truth=$(sed -n 's/^TRUTH //p' target)
	[[ -n $truth && $actual == "$truth" ]] || fail "$(
		paste <(tr ' ' '\n' <<<"$actual") <(tr ' ' '\n' <<<"$truth") | awk -v list="$list" '
			BEGIN { count = split(list, texts, ",") }
			$1 "" != $2 "" { print texts[(NR - 1) % count + 1], "is", $1, "but C says", $2; exit }'
	)"
}

# refuses VALUE TEXT...: as a --print at the stripped server.
refuses() {
	exits 2 sdttrace uprobe:handle --types "$REQUESTS-types.o" --print "$1" -- "$REQUESTS"
	expect_refusal "${@:2}"
}

@test "BPF agrees with C on random expressions" {
	agrees_with_c "$LANGUAGES/expressions" 0
}

# bats test_tags=host
@test "BPF agrees with C on many more, and in a 32-bit program" {
	for group in 1 2 3 4 5 6 7; do
		agrees_with_c "$LANGUAGES/expressions" $group
	done
	for group in ${X86:+0 1 2 3}; do
		agrees_with_c "$LANGUAGES/expressions-32" "$group"
	done
}

@test "pointers are followed with no debug information, and a failed read is never 0" {
	trace_command sdttrace uprobe:handle --print 'str(*(arg0+24),*(arg0+16)),str(*(**(arg0+32)+8)),str(arg0[4][arg1][1])' \
		--print 'str(arg0[1]:u64),arg0[4][1][0] * 0,100 / arg1,served + 2,(int)depth' -- "$REQUESTS"
	expect_records event values '/a.html GET user:1 hello 0 100 42 -3' '/b null null null null null 43 -3'
}

# bats test_tags=host
@test "--types takes DWARF or BTF, for a function's arguments and a marker's" {
	for types in "$REQUESTS"-types.{o,btf}; do
		trace_command sdttrace uprobe:handle server:handle --types "$types" -f '((request_t *)arg0)->method == METHOD_PUT' \
			--print 'url=str(((request_t *)arg0)->uri.data, ((struct request *)arg0)->uri.len)' \
			--print 'word=str(((request_t *)arg0)->argv[arg1]->ptr),method=((request_t *)arg0)->method' -- "$REQUESTS"
		expect_records event 'probe values.url values.word values.method' {,server:}'handle /a.html user:1 METHOD_PUT'
	done
}

# bats test_tags=host
@test "one grammar serves keys, sums, histograms, filters, matches and marks" {
	trace_command sdttrace uprobe:handle --by 'odd=*arg0 % 2' --sum '*arg0 * 10' --hist 'served - 30' \
		-f '*arg0 + 33 == served' -- "$REQUESTS"
	expect_records row 'key.odd sum hist.max' '1 70 10' '0 80 11'
	trace_command sdttrace uprobe:handle --end server:handle --match '*arg0 + 1' --print 'arg1' -- "$REQUESTS"
	expect_records event values 1 0
	trace_command sdttrace server:handle --mark 'str(*(arg0+24),2)@uprobe:handle' --print state -- "$REQUESTS"
	expect_records event values /a /b
}

# bats test_tags=host
@test "a result is combined with the arguments of its call" {
	trace_command sdttrace uprobe:by_value --span --print 'retval.first - pair.first,retval' -- "$LANGUAGES/shapes"
	expect_records event values '1 4 -4 5'
}

# bats test_tags=host
@test "a bad value gets its cause and a caret" {
	refuses 'arg0 + * ' 'expected a value' $'arg0 + * \n' '         ^'
	refuses '((request_t *)arg0)->url' 'has no field url' 'uri' '                     ^'
	refuses '(reqest_t *)arg0' 'there is no type reqest_t' request_t
	refuses 'arg0->id' 'has no known fields' --types
	refuses 'str(arg0) + 1' 'is text'
	refuses 'hash(arg0)' 'there is no function hash()' 'sql()'
	refuses 'buf(arg0)' 'needs a length'
	refuses 'ntop(arg0,5)' '4 or 16'
	refuses 'a=arg0,a=arg1' 'two columns are named a'
	exits 2 sdttrace uprobe:handle --types "$REQUESTS-types.o" --sum '*(request_t *)arg0' -- "$REQUESTS"
	expect_refusal 'is a whole request_t'
}

# bats test_tags=host
@test "the limits on size and depth are named" {
	refuses "$(printf '(%.0s' {1..40})arg0" 'at most 32 levels'
	refuses "arg0$(printf '+1%.0s' {1..70})" 'at most 128 names'
	refuses "arg0$(printf '*arg1%.0s' {1..62})" 'at most 60 steps'
}

# bats test_tags=host
@test "a file of types that cannot serve is refused" {
	exits 2 sdttrace uprobe:handle --types "$REQUESTS" -- "$REQUESTS"
	expect_refusal 'neither DWARF nor BTF'
	[ -n "$X86" ] || return 0
	exits 2 sdttrace uprobe:handle --types "$REQUESTS-types-32.o" --print '((request_t *)arg0)->id' -- "$REQUESTS"
	expect_refusal 'laid out for 32 bits'
}

#!/usr/bin/env bats
# Terminal escapes, quotes, newlines, HTML and invalid UTF-8 from a target stay text, in every format.
# bats file_tags=host

load helpers

HOSTILE=$FAULTS/hostile
BY_EVERYTHING=(--by 'comm,str(arg0),stack')

# report FORMAT TRACER OPTION...
report() {
	echo "with $*"
	exits 0 "${@:2}" --format "$1" -- "$HOSTILE"
	expect_plain_text err
}

# Valid UTF-8, with no control but the newline, no bidi override, and no line that the target started.
expect_plain_text() {
	iconv -f UTF-8 -t UTF-8 "$1" >/dev/null
	! LC_ALL=C grep -aP '[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|^FORGED' "$1" ||
		fail "$1 has raw text of the target"
}

expect_every_source() {
	expect_plain_text out
	expect_match out 'TEXT[^'$'\n'']*FORGED[^'$'\n'']*END'
	expect_match out 'SYMBOL[^'$'\n'']*FORGED[^'$'\n'']*END'
	expect_text out COMM
}

@test "text, as events, totals, spans and a profile" {
	report text sdttrace hostile:text --print 'str(arg0)' -g
	expect_every_source
	report text sdttrace hostile:text "${BY_EVERYTHING[@]}"
	expect_every_source
	report text sdttrace 'uprobe:SYMBOL*' --span --print 'str(arg0)' -v
	expect_every_source
	report text stateprof -F 999 --watch hostile_state:str
	expect_plain_text out
	expect_text out STATE SYMBOL
}

@test "listings and errors" {
	exits 0 sdttrace -l -v -x "$HOSTILE" 'uprobe:SYMBOL*'
	expect_plain_text out
	expect_text out FORGED
	local name=$'COMM\033[2J\nFORGED'
	cp "$FX/app" "$name"
	start_target "./$name"
	exits 0 sdttrace -l -v -p "$TARGET" 'app:*'
	expect_plain_text out
	expect_text out COMM
	exits 2 sdttrace -p "$TARGET" usdt:no:such
	expect_plain_text err
	expect_text err COMM
}

@test "JSON and Perfetto parse, and give the characters back" {
	report json sdttrace 'uprobe:SYMBOL*' --print 'str(arg0)' -g
	expect_every_source
	jq -es '.[0] | (.comm | startswith("COMM\u001b[2J\"\n")) and (.probe | startswith("SYMBOL\u001b[2J\"\nFORGED")) and
		(.values["str(arg0)"] | contains("\nFORGED 1\r\t</script>"))' out
	report json sdttrace hostile:text "${BY_EVERYTHING[@]}"
	expect_every_source
	expect_records row count 1
	report perfetto sdttrace 'uprobe:SYMBOL*' --span --print 'str(arg0)'
	expect_every_source
	jq -e '[.traceEvents[] | select(.ph == "X")] | length == 1 and (.[0].name | startswith("SYMBOL\u001b"))' out
}

@test "a folded stack is one line, and a semicolon adds no frame" {
	report folded sdttrace hostile:text "${BY_EVERYTHING[@]}"
	expect_every_source
	expect_equal "$(wc -l <out)" 1
	expect_match out 'TEXT[^;]*END.*;SYMBOL[^;]*END 1$'
}

@test "the flame page gains no tag" {
	report flame sdttrace hostile:text --by stack -f 'pid == 0'
	local tags
	tags=$(grep -oE '<[/!a-zA-Z]' out | wc -l)
	report flame sdttrace hostile:text "${BY_EVERYTHING[@]}"
	expect_every_source
	expect_equal "$(grep -oE '<[/!a-zA-Z]' out | wc -l)" "$tags"
}

@test "pprof, as go tool pprof shows it" {
	report pprof sdttrace hostile:text "${BY_EVERYTHING[@]}"
	mv out profile
	HOME=$T go tool pprof -symbolize=none -raw profile >out
	expect_every_source
}

@test "Prometheus text, as promtool reads it" {
	report prometheus sdttrace 'uprobe:SYMBOL*' --by 'comm,str(arg0)'
	expect_every_source
	promtool check metrics <out
}

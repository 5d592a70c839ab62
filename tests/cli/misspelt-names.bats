#!/usr/bin/env bats
# A filter that compares with a misspelt name does not give 0 in silence, and a right one draws no warning.

load helpers

STEPS=$BUILD/fixtures/names/steps

# counts COUNT FILTER OPTION...
counts() {
	trace_command sdttrace -c uprobe:work -f "$2" "${@:3}" -- "$STEPS"
	expect_counts "work $1"
}

counts_quietly() {
	counts "$@"
	expect_no_text err warning
}

# warns_before ADVICE FILTER OPTION...
warns_before() {
	exits 0 sdttrace --dry-run -c uprobe:work -f "$2" "${@:3}" -- "$STEPS"
	expect_text err "warning: $2 " 'can never match' "$1"
}

# bats test_tags=host
@test "a state that no name can match draws a warning, with the nearest names" {
	echo '16 Parsing' >labels
	warns_before 'did you mean PARSE?' 'state == "PRASE"' --watch step
	warns_before 'did you mean PARSE?' 'state != parse' --watch step
	warns_before 'did you mean EXECUTE?' 'state !~ "*EXCEUTE"' --watch step
	warns_before 'IDLE, PARSE, EXECUTE, LOCK_WAIT' 'state ~ "[X-Z]*"' --watch step
	warns_before 'named PARSE' 'state == "1"' --watch step
	warns_before '--labels' 'state == "PARSE"' --watch code
	warns_before 'did you mean Parsing?' 'state == "Parsng"' --watch code --labels labels
	warns_before 'did you mean plan?' 'state == "plam"' --phases steps
	warns_before 'did you mean PARSE?' 'state == "PRASE"' --mark now@uprobe:work
	counts 0 'state == "PRASE"' --watch step
	expect_equal "$(grep -c warning err)" 1
}

# bats test_tags=host
@test "a joined state is judged part by part" {
	warns_before 'looks like "IDLE/plan"' 'state == "PARSE"' --watch step --phases steps
	warns_before 'looks like "IDLE/plan"' 'state == "plan/PARSE"' --watch step --phases steps
	warns_before 'did you mean PARSE?' 'state == "select/PRASE"' --watch query,step
	warns_before 'did you mean PARSE?' 'state ~ "*step=PRASE"' --watch request
	counts_quietly 1 'state == "PARSE/plan"' --watch step --phases steps
	counts_quietly 1 'state == "tenant=16,step=PARSE/select"' --watch request,query
	counts_quietly 1 'state == "unknown/PARSE"' --watch '*no_request,step'
}

# bats test_tags=host
@test "a right name draws no warning, even if it never comes up" {
	counts_quietly 0 'state == "LOCK_WAIT"' --watch step
	counts_quietly 2 'state != "none" && state !~ "unk*"' --phases steps
	counts_quietly 1 'state == 1' --watch step
	counts_quietly 1 'state == 16' --watch code:x32
	counts_quietly 1 'state ~ "3?"' --watch code
}

@test "where the program chooses the text, the end says that it never came" {
	counts 1 'state == "selcet" || state == "update"' --watch query
	expect_text err 'state == "selcet" was never true: no hit'
	expect_no_text err '"update"'
}

# bats test_tags=host
@test "so it does for a mark, a number, and samples" {
	counts 2 'state != "selcet"' --mark 'str(text)@uprobe:work'
	expect_text err 'state != "selcet" was always true'
	counts 0 'state == 17' --watch code
	expect_text err 'state == 17 was never true'
	trace_command stateprof --event page-faults --watch query -f 'state ~ "ins*"' -- "$STEPS"
	expect_text err 'state ~ "ins*" was never true: no sample'
}

# bats test_tags=host
@test "a misspelt enumerator is refused, and a misspelt function is warned of" {
	exits 2 sdttrace -c uprobe:work -f 'now == PRASE' -- "$STEPS"
	expect_refusal 'did you mean PARSE?'
	warns_before 'did you mean work?' 'ip == wrok'
	counts_quietly 2 'ip ~ "wo*"'
}

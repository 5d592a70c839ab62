#!/usr/bin/env bats
# The two promises to users: what was written against the first release keeps working, and what it stored still opens.
# tests/released/README.md describes the samples.
# bats file_tags=host

load helpers
# shellcheck source=pins.bash
source "$TOP/tests/cli/pins.bash"
# shellcheck source=../released/released.bash
source "$TOP/tests/released/released.bash"

restore_pin() {
	inside 0 mkdir "$BPF/$1"
	"${INSIDE[@]}" "$PROGRAMS/pin_text" load "$BPF/$1" <"$SAMPLES/pins/$1.maps"
}

check_stored_pin() {
	run_line "tracepin show bpf/$1 --format json"
	expect_kept values "$SAMPLES/pins/$1.json" out
	expect_equal "$(wc -l <out)" "$(wc -l <"$SAMPLES/pins/$1.json")"
	run_line "tracepin metrics bpf/$1"
	expect_equal "$(grep -vxFf out "$SAMPLES/pins/$1.prom")" ''
}

@test "its pins are listed, read with the same values, and removed" {
	each_case pin-commands restore_pin
	run_line 'tracepin list bpf --format json'
	expect_kept values "$SAMPLES/pins/list.json" out
	each_case pin-commands check_stored_pin
	run_line 'tracepin remove bpf/*/'
	expect_no_pins
}

# steady_rows PIN <ROWS: without what differs between runs, which is a stack's number and a profile's samples.
steady_rows() {
	case $1 in
	stacks) cut -f 1,3 ;;
	profile) cut -f 1,2 | grep -E 'PACKING|BILLING' ;;
	*) cat ;;
	esac | sort -u
}

check_new_pin() {
	run_line "$2"
	for reader in read_pinned-released read_pinned; do
		inside 0 "$PROGRAMS/$reader" "$BPF/$1"
		expect_same_lines "$(steady_rows "$1" <out)" "$(steady_rows "$1" <"$SAMPLES/pins/$1.rows")"
	done
}

@test "its example reader, built on its headers or on today's, reads today's pins" {
	cp "$PROGRAMS/shop-released" shop
	each_case pin-commands check_new_pin
}

@test "every constant and member of its pinned.h has the same value and place" {
	awk -f "$CASES/layout.awk" "$SAMPLES/include/probekit/pinned.h" >layout.c
	gcc -I"$SAMPLES/include" layout.c -o released
	gcc -I"$TOP/include" layout.c -o today
	./released >expected
	expect_text expected 'PROBEKIT_STACK = 8' 'offsetof(struct probekit_total, below_zero) = 72'
	expect_same_lines "$(./today)" "$(<expected)"
}

@test "its marker cache opens, and keeps its files through another scan" {
	local listed
	inside 0 mount -t tmpfs tmpfs "$STAGE"
	for file in "${CACHED_FILES[@]}"; do inside 0 cp "$PROGRAMS/shop-released" "$file"; done
	install -D -m 600 "$SAMPLES/marker-cache" cache/probekit/markers
	chmod 700 cache/probekit
	listed=$("$FX/pick" "$SAMPLES/marker-cache.json" probe probe file)
	inside 0 sdttrace -l --format json
	expect_no_text err cache
	expect_records probe 'probe file' "$listed"
	inside 0 sdttrace --scan "$FX/app"
	inside 0 sdttrace -l 'shop:*' --format json
	expect_records probe 'probe file' "$listed"
}

@test "its state notes are read, and a program written for its state.h builds on today's" {
	local truth
	for program in shop-released shop-cxx-released shop; do
		strip -o shop "$PROGRAMS/$program"
		trace_command sdttrace shop:sale --print state -- ./shop
		truth=$(sed -E 's/TRUTH (.*) (.*)/\2\/\1/' target)
		expect_text target 'TRUTH BILLING number=-7'
		expect_records event values "$truth"
	done
}

check_json() {
	run_line "$2"
	expect_kept fields "$SAMPLES/json/$1.json" json
	rm json
}

@test "every JSON field that it printed is still there, with the same type" {
	cp "$PROGRAMS/shop-released" shop
	each_case json-commands check_json
}

@test "every option of its tracing commands is still taken" {
	local option
	(($(wc -l <"$SAMPLES/options") > 90))
	while read -ra option; do
		for command in sdttrace functrace stateprof; do
			# All options are parsed before this one is obeyed. One that took it as its value would print no version.
			"$command" "${option[@]}" --version >out 2>err || fail "$command refuses ${option[*]}"
			expect_match out "^($command \(Probekit\)|Examples:)"
		done
	done <"$SAMPLES/options"
	for format in text json folded flame pprof prometheus; do
		exits 0 stateprof --format "$format" --dry-run -- "$PROGRAMS/shop"
	done
}

@test "every option of its tracepin is still taken" {
	cp "$PROGRAMS/shop-released" shop
	each_case pin-commands restore_pin
	while read -r line <&5; do run_line "$line"; done 5<"$CASES/tracepin-commands"
}

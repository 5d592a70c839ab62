# The checks of Go's stacks, for any version of Go. $GOSTACKS is the program, beside which is a stripped copy.

# Leaves out the runtime's frames but for those that switch stacks, and the wrappers that cgo makes.
outline() {
	awk '{
		count = split($1, frames, ";")
		line = ""
		for (i = 1; i <= count; i++) {
			sub(/\.abi0$/, "", frames[i])
			if (frames[i] ~ /^(main\.[a-z][A-Za-z]*|through_c|\[truncated\]|runtime\.(goexit|systemstack|asmcgocall|cgocallback|morestack))$/)
				line = line " " frames[i]
		}
		print substr(line, 2), $2
	}' folded | sed 's/runtime\.//g; s/main\.//g'
}

expect_go_switches() {
	local called='callC asmcgocall through_c cgocallback backInGo'
	fold sdttrace uprobe:runtime.callers.func1 usdt:gostacks:in_c -c -g "${NO_COPIES[@]}" -- "$GOSTACKS" cgo
	outline >outlined
	expect_text outlined $'\ngoexit main callC asmcgocall through_c 1' \
		$'\n'"goexit main $called callC asmcgocall through_c 1" \
		$'\n'"goexit main $called $called logCaller systemstack 1"
	expect_no_text outlined truncated
	fold sdttrace uprobe:runtime.copystack -c -g "${NO_COPIES[@]}" -- "$GOSTACKS-stripped" grow
	outline >outlined
	expect_match outlined 'goexit main (grow )+morestack 1'
	expect_no_text outlined truncated
}

# Each stack in main.main, from there to the function that it has called last, as `go tool pprof` or we have it.
paths_under_main() {
	grep -oP 'runtime\.main;\Kmain\.main;main\.(parse|render|logMany);.*?(main\.spin|runtime\.callers\.func1)' | sort -u
}

# The two profilers sample at different moments, so their stacks are compared as far as they are sure to share them.
expect_agreement_with_pprof() {
	local theirs
	fold stateprof -F 999 -- "$GOSTACKS-stripped" profile own.pprof
	theirs=$(go tool pprof -traces own.pprof 2>/dev/null | awk '
		/^-+\+-+$/ { if (stack) print stack; stack = ""; has_begun = 1; next }
		has_begun { sub(/ \(inline\)$/, ""); stack = $NF (stack ? ";" stack : "") }' | paths_under_main)
	expect_equal "$(wc -l <<<"$theirs")" 3
	expect_same_lines "$(paths_under_main <folded)" "$theirs"
	expect_no_text folded 'main.main;main.spin'
	expect_equal "$(grep -E 'main\.(spin|logCaller)' folded | grep -v '^none;runtime.goexit;runtime.main;main.main;')" ''
}

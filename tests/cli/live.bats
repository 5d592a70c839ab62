#!/usr/bin/env bats
# --live, under tmux.
# bats file_tags=host

load helpers

SHIFTS=$BUILD/fixtures/wall/shifts

in_tmux() {
	tmux -S "$T/tmux" "$@"
}

# on_screen COMMAND...: runs it in a terminal, whose settings are noted before and after. Sets $LIVE to its pid.
on_screen() {
	cat >script <<-END
		stty -g >before
		sh -c 'echo \$\$ >pid; exec "\$@"' - ${*@Q}
		echo "ENDED \$?"
		stty -g >after
		read -r
	END
	rm -f pid after
	in_tmux -u -f /dev/null new-session -d -x 100 -y 20 -c "$T" 'bash script'
	defer in_tmux kill-server
	wait_until test -s pid
	LIVE=$(<pid)
}

shows() {
	in_tmux capture-pane -p >screen
	[[ $(<screen) =~ $1 ]]
}

# The terminal is as it was, and has the report.
expect_ending() {
	wait_until test -s after
	expect_equal "$(<after)" "$(<before)"
	expect_equal "$(in_tmux display -p '#{alternate_on} #{cursor_flag}')" '0 1'
	in_tmux capture-pane -p -J -S - >screen
	expect_match screen "$1.*ENDED 0"
}

@test "a profile redraws, sorts, opens a row, pauses and survives a resize" {
	start_target "$SHIFTS" mix 1000 2000
	release_target
	on_screen stateprof -p "$TARGET" --wall=sample --watch shift --live
	wait_until shows 'rows by share.*share +threads +CPU time +off-CPU +state'$'\n''[^'$'\n'']*READ.*NAP.*WORK'
	in_tmux send-keys s s
	wait_until shows 'rows by CPU time.*state'$'\n''[^'$'\n'']*WORK'
	in_tmux send-keys Left Left Down Enter
	wait_until shows 'NAP'$'\n''.*% off CPU  (clock_nanosleep|[_a-z]*syscall_cancel)'
	in_tmux send-keys p
	wait_until shows PAUSED
	mv screen paused
	sleep 1.2
	shows PAUSED
	expect_equal "$(<screen)" "$(<paused)"
	in_tmux resize-window -x 3 -y 2
	in_tmux resize-window -x 70 -y 30
	in_tmux send-keys p
	wait_until shows $'^cpu-clock[^\n]*\n[0-9]+s, [0-9] rows by share\n([^\n]*\n){27}q quit'
	in_tmux send-keys q
	expect_ending 'Top functions.* 0 lost'
}

@test "totals are those of the target, and each signal restores the terminal and gives the report" {
	for signal in TERM QUIT; do
		start_target "$SHIFTS" stall
		kill -STOP "$TARGET"
		on_screen sdttrace -p "$TARGET" uprobe:brief --live
		wait_until shows 'count +per s +probe'$'\n'' +0 +0  brief'
		kill -"$signal" "$LIVE"
		expect_ending '0 events'
		in_tmux rename-session "$signal"
	done
	kill -CONT "$TARGET"
	on_screen sdttrace -p "$TARGET" uprobe:brief --latency --live
	wait_until shows 'count +per s +sum +avg +p50 +p99 +max +probe'
	release_target
	expect_ending '50 events'
}

@test "a traced program's text cannot act on the terminal, and the report can go to a file" {
	cp "$SHIFTS" $'a\e[2J\e]0;x\a'
	start_target ./a* mix 1000 2000
	release_target
	on_screen stateprof -p "$TARGET" --watch shift --by comm --live --format json -o report
	wait_until shows 'process [0-9]+ .a.x1b.2J.*WORK  a.x1b.2J'
	in_tmux send-keys C-c
	wait_until test -s after
	expect_text report '"type":"summary"'
}

@test "without a terminal it is refused" {
	exits 2 setsid -w stateprof --live --watch shift -- "$SHIFTS"
	expect_refusal '--live needs a terminal' '-i 1s'
	exits 2 stateprof --live -i 1s -- "$SHIFTS"
	expect_refusal 'cannot go with -i'
}

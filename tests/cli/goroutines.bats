#!/usr/bin/env bats
# Marks, phases and gates follow goroutines, which share threads, move between them, and are reused.

load helpers
load labels

@test "marks and phases follow goroutines, and a reused one starts with none" {
	expect_goroutine_state tenants
	in_guest || expect_goroutine_state tenants-pie
}

@test "gates follow goroutines, through moved stacks and panics" {
	expect_goroutine_gates
}

# bats test_tags=host
@test "a goroutine's CPU time is not blamed on the last one that set a mark on its thread" {
	trace_command stateprof -F 997 --mark arg0@uprobe:main.handle --by ip -- "$TENANTS/tenants" mixed
	expect_equal "$(records row key | grep burnInGo | cut -d ' ' -f 1 | sort -u)" 1
}

# bats test_tags=host
@test "the records of a process's goroutines go when it ends" {
	trace_command sdttrace -x "$TENANTS/tenants" uprobe:main.hit --mark arg0@uprobe:main.begin --by state --max-spans 30 \
		-f 'arg0 == 128' -- sh -c "for i in 1 2 3 4 5; do $TENANTS/tenants serve; done"
	expect_records row 'key count' '28 5'
}

#!/usr/bin/env bats
# functrace on a system call, through fentry where the kernel allows it and tracepoints where it does not.

load helpers

@test "a launched command's 1000 closes count as 1000" {
	trace_command functrace --ip sys_close -c -- "$FX/closer-static" 1000
	expect_counts 'sys_close 1000'
	if has fentry; then
		expect_match err 'Tracing .*fentry'
	else
		expect_match err 'Tracing .*(fentry|kprobes|syscall tracepoints)'
	fi
}

@test "--backend syscall gives the same count, for a running process" {
	start_target "$FX/closer-static" 1000
	trace_target functrace --ip sys_close -c --backend syscall
	expect_counts 'sys_close 1000'
	expect_match err 'Tracing .*syscall tracepoints'
}

@test "without -c each call is an event, with its real argument" {
	trace_command functrace --ip sys_close -- "$FX/closer-static" 3
	expect_records event 'probe values.fd' 'sys_close 1000' 'sys_close 1001' 'sys_close 1002'
}

# bats test_tags=guest
@test "the whole machine is the default, without the tracer itself" {
	start_target "$FX/closer-static" 200
	start_tracer functrace --ip sys_close -c --by pid --format json
	release_target
	await "$TARGET"
	stop_tracer
	records row key.pid count >counts
	expect_text counts $'\n'"$TARGET 200"
	expect_no_text counts $'\n'"$TRACER "
}

# bats test_tags=host
@test "the syscall back end refuses any other function" {
	exits any functrace --ip vfs_read -c --backend syscall -- "$FX/closer-static"
	((status == 1 || status == 2))
	expect_refusal vfs_read
}

# bats test_tags=host
@test "another function is traced, or else refused with the reason" {
	exits any functrace --ip vfs_read -c --format json -o report -- "$FX/closer-static"
	if ((status == 0)); then
		expect_equal "$("$FX/pick" report row probe count)" 'vfs_read 1'
	else
		expect_equal "$status" 1
		expect_refusal fentry
	fi
}

# bats test_tags=host,x86
@test "a 32-bit target gets a warning that its system calls are not seen" {
	trace_command functrace --ip sys_write -c -- "$FX/app-32"
	expect_text err 'is a 32-bit program'
	start_target "$FX/app-32"
	trace_target sdttrace 'usdt:app:*' -c --start fentry:sys_read
	expect_text err 'is a 32-bit program'
	trace_command functrace --ip sys_write -c -- "$FX/app"
	expect_no_text err warning
}

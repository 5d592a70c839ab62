#!/usr/bin/env bats
# Every way to attach to a kernel function gives the same answers.

load helpers

WORK=$BUILD/fixtures/functrace/work

# The back ends for any function. With `syscall`, those for a system call.
backends() {
	! has fentry || echo fentry
	! has kprobes || echo kprobe
	! has kprobe_multi || echo kprobe_multi
	echo "$@"
}

# bats test_tags=guest
@test "counts equal ftrace's own" {
	local ftrace=/sys/kernel/tracing/instances/probekit-$$ backend name function tracers=() truth=()
	start_target "$WORK" files 25
	mkdir "$ftrace"
	defer rmdir "$ftrace"
	echo "$WRAPPER"sys_{lseek,close} vfs_read vfs_write >"$ftrace/set_ftrace_filter"
	echo "$TARGET" >"$ftrace/set_ftrace_pid"
	for backend in $(backends syscall); do
		mkdir "$backend"
		[ "$backend" = syscall ] && name=sys_lseek,sys_close || name=sys_lseek,sys_close,vfs_read,vfs_write
		T=$T/$backend start_tracer functrace -p "$TARGET" --backend "$backend" --ip "$name" -c --format json
		expect_match "$backend/err" "with $backend(s| tracepoints)?\."
		tracers+=("$TRACER")
	done
	echo function >"$ftrace/current_tracer"
	release_target
	await "$TARGET"
	for TRACER in "${tracers[@]}"; do
		await "$TRACER"
	done
	for function in "$WRAPPER"sys_{lseek,close} vfs_read vfs_write; do
		truth+=("${function#"$WRAPPER"} $(grep -c ": $function <-" "$ftrace/trace")")
	done
	expect_equal "${truth[*]}" 'sys_lseek 100 sys_close 25 vfs_read 25 vfs_write 25'
	for backend in $(backends); do
		T=$T/$backend expect_counts "${truth[@]}"
	done
	T=$T/syscall expect_counts "${truth[@]::2}"
}

@test "a system call has its real arguments, its result, and a stack without the tracer's frames" {
	local backend
	for backend in $(backends syscall); do
		exits 0 functrace --backend "$backend" --ip sys_pwrite64 --span -g --unwind fp -- "$WORK" files 1
		expect_match out 'sys_pwrite64: fd=[0-9]+ buf=0x[0-9a-f]+ count=3 pos=0 retval=-9 \(EBADF\) duration=[^ ]+
(	('"$WRAPPER"'sys_pwrite64|x64_sys_call|invoke_syscall|el0_svc_common[^+]*)\+[^ ]+ \(\[kernel\]\)
){0,3}	'"$DISPATCHER"'\+'
	done
}

@test "markers gate a system call's spans, which are filtered and totalled" {
	local backend
	for backend in $(backends syscall); do
		trace_command functrace --backend "$backend" --ip sys_lseek --start usdt:work:batch__start \
			--stop usdt:work:batch__done -f 'whence != 0 && retval == 0' --latency --by whence --sum offset \
			-- "$WORK" files 10
		expect_records row 'probe key.whence count sum' 'sys_lseek 1 20 40'
		expect_records summary 'events unfinished' '20 0'
	done
}

# bats test_tags=guest
@test "a kernel function gates another, whose fields are filtered and totalled" {
	local backend
	for backend in $(backends); do
		trace_command functrace --backend "$backend" --ip rw_verify_area --within sys_pread64 \
			-f 'file->f_flags & 0x800' --by 'file->f_path.dentry->d_name.name:str,*ppos,file->f_cred->uid' --sum count \
			-- "$WORK" files 10
		expect_records row 'probe key count sum' 'rw_verify_area zero 4096 0 10 70'
	done
}

# bats test_tags=guest
@test "a return closes the gate that its call opened" {
	local backend
	for backend in $(backends); do
		trace_command functrace --backend "$backend" --ip vfs_read,vfs_write --within sys_pread64 -c -- "$WORK" files 50
		expect_counts 'vfs_read 50' 'vfs_write 0'
	done
}

# A guest's files are on overlayfs, which gets a file's attributes by calling the same function for the file beneath.
# bats test_tags=guest
@test "a function that calls itself has a span for each call" {
	local backend calls
	for backend in $(backends); do
		trace_command functrace --backend "$backend" --ip vfs_getattr_nosec --span --within sys_statx \
			-- stat -c %s "$WORK"
		mapfile -t calls < <(records event duration_ns)
		((${#calls[@]} == 2 && calls[0] < calls[1])) || fail "$backend gave the durations: ${calls[*]}"
		expect_records summary unfinished 0
	done
}

# expect_whole_stacks PROBE [OPTION]
expect_whole_stacks() {
	local backend callers="vfs_read (ksys_pread64 )?${WRAPPER}sys_pread64 (x64_sys_call |invoke_syscall el0_svc_common[^ ]* )?$DISPATCHER (el0[^ ]* )*$KERNEL_ENTRY"
	for backend in $(backends); do
		trace_command functrace --backend "$backend" "$@" --within sys_pread64 -g -- "$WORK" files 1
		records event values.stack >stack
		if [[ $backend$1 == kprobe_multifexit:* ]] && has_text err 'cannot unwind its stack'; then
			expect_match stack '^rw_verify_area [_a-z]*pread(64)? .*main '
			expect_records event truncated stack
		else
			expect_match stack "^rw_verify_area $callers.* main "
		fi
	done
}

# bats test_tags=guest
@test "a stack starts at the traced function" {
	expect_whole_stacks fentry:rw_verify_area
}

# bats test_tags=guest
@test "so does a span's" {
	expect_whole_stacks fentry:rw_verify_area --span
}

# bats test_tags=guest
@test "so does a return's, which is marked where the kernel cannot unwind it" {
	expect_whole_stacks fexit:rw_verify_area
}

# bats test_tags=guest
@test "the stacks of returns are whole by default, even of more functions than kprobe_multi is chosen for" {
	needs kprobe_multi
	local others
	mapfile -t others < <(grep -Pom 34 '(?<= T )vfs_[a-qs][a-z_]*$' /proc/kallsyms)
	trace_command functrace -v fexit:rw_verify_area fexit:vfs_read "${others[@]/#/fexit:}" --within sys_pread64 -g \
		-- "$WORK" files 1
	records event values.stack >stacks
	expect_match stacks "^rw_verify_area vfs_read (ksys_pread64 )?${WRAPPER}sys_pread64 "$'[^\n]*\n'"vfs_read (ksys_pread64 )?${WRAPPER}sys_pread64 "
	expect_text err 'kprobe_multi: a return'
}

# sys_lseek ends by jumping to ksys_lseek, so to kprobes the two are in one frame.
# bats test_tags=guest,x86
@test "a call graph is kept if its root passes the filter" {
	local backend call='\(fd=[0-9]+, offset=3, whence=2\) = -9 \(EBADF\)'
	for backend in $(backends); do
		exits 0 functrace --backend "$backend" --ip sys_lseek,ksys_lseek --graph -f 'retval < 0' -o tree \
			-- "$WORK" files 1
		expect_match tree "^work [0-9]+ [^:]+:
 +[0-9.]+[num]?s  sys_lseek$call
 +[0-9.]+[num]?s    ksys_lseek$call\$"
	done
}

# bats test_tags=guest
@test "returns that kprobes have no slot for are counted as missed" {
	local backend events missed
	for backend in $(backends); do
		trace_command functrace --backend "$backend" fexit:do_nanosleep -c -- "$WORK" crowd 40
		read -r events missed <<<"$(records summary events missed)"
		if [ "$backend" = fentry ] || { [ "$backend" = kprobe_multi ] && kernel_at_least 6 14; }; then
			# A kernel that preempts the program skips it on that CPU until it resumes, and counts those too.
			kernel_at_least 6 14 || expect_equal "$events" 40
			((events > 0 && events <= 40 && events + missed >= 40 && events + missed < 45)) ||
				fail "$events seen, $missed missed"
		else
			# The kernel counts the misses of the whole machine.
			((events < 40 && events + missed >= 40 && events + missed < 45)) || fail "$events seen, $missed missed"
			expect_text err 'missed: ' '--backend fentry'
		fi
	done
}

# bats test_tags=guest
@test "a module's function has its types" {
	local backend counter=/sys/class/net/dummy0/statistics/rx_packets
	for backend in $(backends); do
		trace_command functrace --backend "$backend" kprobe:dummy:dummy_get_stats64 --by 'dev->name' \
			-- cat "$counter" "$counter" "$counter"
		expect_records row 'probe key count' 'dummy_get_stats64 dummy0 3'
	done
}

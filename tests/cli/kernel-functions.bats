#!/usr/bin/env bats
# functrace: choosing functions, their values, call graphs, large sets, and what a kernel cannot do.

load helpers

WORK=$BUILD/fixtures/functrace/work

# Newer kernels have renamed it.
open_function() {
	grep -Eowm 1 'do_fil[pe]_open' /proc/kallsyms
}

# bats test_tags=host
@test "globs, exclusions and perf's filter form select system calls" {
	trace_command functrace --ip 'sys_p*64,!sys_prlimit64,sys_lsee?' --exclude sys_pwrite64 -c -- "$WORK" files 5
	expect_counts 'sys_pread64 5' 'sys_lseek 20'
	trace_command functrace -f 'ip == sys_close' -c -- "$WORK" files 5
	expect_counts 'sys_close 5'
}

# bats test_tags=host
@test "-l prints prototypes" {
	exits 0 functrace -l vfs_read sys_close
	expect_text out 'ssize_t vfs_read(struct file *file, char *buf, size_t count, loff_t *pos)' \
		'long sys_close(unsigned int fd)'
}

# bats test_tags=host
@test "retval filters every function at once, whatever each returns, with few warnings" {
	exits 0 functrace --ip 'd_*,security_*' --graph -f 'retval < 0' --dry-run
	expect_text out d_path
	(($(grep -c 'cannot be read' err) == 4))
}

# bats test_tags=host
@test "a system call's pointer is never followed into the kernel" {
	local address
	read -r address _ <<<"$(grep -m1 -w linux_banner /proc/kallsyms || echo ffffffff81000000)"
	trace_command functrace --ip sys_openat --print filename -- "$WORK" address "$address"
	expect_records event values null
}

@test "calls that fork, exec, leave a signal handler or never return are accounted for" {
	trace_command functrace --ip sys_clone,sys_execve,sys_rt_sigreturn,sys_exit_group --latency -- "$WORK" children 3
	expect_counts 'sys_clone 3' 'sys_execve 3' 'sys_rt_sigreturn 3' 'sys_exit_group 0'
	expect_records summary unfinished 4
	expect_text err '4 unfinished: calls that never return'
	expect_no_text err warning
}

# bats test_tags=guest
@test "enums, strings and pointers that are errors show by name" {
	exits 0 functrace --ip "$(open_function),do_nanosleep" --span --print 'pathname->name,mode,retval' \
		-f 'retval == ENOENT || duration > 150ms' -- "$WORK" nap 1
	expect_match out 'do_fil[pe]_open: .*pathname->name="/proc/absent" mode=\? retval=-2 \(ENOENT\)'
	expect_match out 'do_nanosleep: .*mode=HRTIMER_MODE_REL retval=0'
}

# bats test_tags=guest
@test "clones, namesakes and functions with stack arguments are traced, and the unsafe are skipped" {
	local functions=type_show,finish_task_switch,${X86:+_raw_spin_lock,}migrate_disable list next
	trace_command functrace --ip "$functions" --by uid \
		-- cat /sys/class/net/lo/type /sys/bus/event_source/devices/kprobe/type
	records row probe count >counts
	expect_text counts 'type_show 2'
	expect_match counts 'finish_task_switch [0-9]+'
	expect_text err 'skipped: cannot trace migrate_disable: unsafe' ${X86:+'skipped: cannot trace _raw_spin_lock (unsafe'}
	# Its list of unmapped areas, the last of its arguments, is empty at its entry, and so points to itself.
	trace_command functrace --ip do_mmap --print 'uf,uf->next' -f 'uf != 0' -n 1 -- cat /dev/null
	read -r list next <<<"$(records event values)"
	[[ $list == [1-9]* && $list == "$next" ]] || fail "uf is $list, and its next is $next"
}

# bats test_tags=guest
@test "a call graph under --within exports to perfetto" {
	exits 0 functrace --ip "hrtimer_nanosleep,do_nanosleep,$(open_function)" --within sys_nanosleep --graph \
		-f 'duration > 150ms' --format perfetto -o trace -- "$WORK" nap 2
	# Each call is inside the one before it, and the file closes.
	awk -F '[:,]' '/"ph":"X"/ {
		for (i = 1; i < NF; i++) field[$i] = $(i + 1)
		start = field["\"ts\""]; end = start + field["\"dur\""]
		print field["\"name\""], (end - start > 150000 && (!outer_end || start >= outer_start && end <= outer_end))
		outer_start = start; outer_end = end
	}' trace >calls
	expect_equal "$(<calls)" $'"sys_nanosleep" 1\n"hrtimer_nanosleep" 1\n"do_nanosleep" 1'
	expect_match trace '^\{"displayTimeUnit".*"metadata":\{.*"events":3,.*\}\}$'
}

# bats test_tags=guest
@test "thousands of functions work at once, those of locks, RCU and the scheduler among them" {
	needs kprobe_multi
	trace_command functrace --ip '*lock*,*rcu*,*sched*,ksys_*' --latency -- "$WORK" files 5
	records row probe count >counts
	(($(wc -l <counts) > 1000))
	expect_text counts $'\nksys_lseek 20\n'
	expect_text err 'with kprobe_multi' 'skipped: cannot trace' ': -v lists them'
}

# bats test_tags=guest
@test "too large a set for one by one is refused, and a slow attach shows progress and obeys Ctrl-C" {
	exits 2 functrace --backend fentry --ip 'tcp_*' -c -- touch launched
	expect_refusal 'functions are too many'
	expect_match err ': ([0-9]{3}) functions .* --max-functions ([0-9]{3})'
	expect_equal "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}"

	in_background functrace --backend fentry --ip 'tcp_*,ip*,inet*' --max-functions 5000 -c -- touch launched 2>err
	TRACER=$!
	wait_for_text err 'Attaching: ' "$TRACER"
	stop_tracer
	expect_text err 'Stopped before tracing began'
	[ ! -e launched ]
	expect_equal "$(grep -c '^tcp_\|^ip\|^inet' /sys/kernel/tracing/enabled_functions)" 0
}

# bats test_tags=guest
@test "a kernel without BTF is refused, and traced with --btf" {
	cp /sys/kernel/btf/vmlinux types
	local hiding_btf=(unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' sh)
	exits 1 "${hiding_btf[@]}" functrace --ip vfs_read -c -- "$WORK" files
	expect_refusal 'no BTF' '--btf FILE'
	exits 0 "${hiding_btf[@]}" functrace --btf types --ip vfs_read -f 'count == 7' -c -- "$WORK" files 4
	expect_match out 'vfs_read +4'
	expect_text err 'with kprobes'
}

@test "--check tells which back ends this kernel has" {
	exits 0 functrace --check --format json
	records feature name available needs >features
	expect_text features 'BPF true' 'BTF true' 'syscall tracepoints true'
	in_guest || return 0
	expect_text features $'\n'"fentry $(has fentry && echo true || echo false)" $'\nkprobes true'
	if has kprobe_multi; then
		expect_text features 'kprobe_multi true'
	else
		expect_text features 'kprobe_multi false CONFIG_FPROBE'
	fi
}

# bats test_tags=host
@test "--check tells a user without privilege what would help" {
	share_with_nobody "$BUILD/bin/functrace"
	exits 0 "${AS_NOBODY[@]}" ./functrace --check
	expect_match out $'\nfentry +no [^\n]*needs root, or CAP_BPF and CAP_PERFMON'
}

# bats test_tags=host
@test "a function that no back end can reach is skipped while a marker goes on" {
	trace_command functrace --backend fentry --ip vfs_write usdt:work:batch__start -c -- "$WORK" files 3
	records row probe count >counts
	expect_text counts 'work:batch__start 3'
	has_text counts 'vfs_write 4' || expect_text err 'skipped: cannot trace vfs_write (fentry: '
}

@test "CAP_BPF and CAP_PERFMON are enough" {
	share_with_nobody "$BUILD/bin/functrace" "$WORK"
	exits 0 "${AS_NOBODY[@]}" --inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon \
		./functrace --ip sys_lseek -c --format json -o report -- ./work files 2
	expect_equal "$("$FX/pick" report row count)" 8
}

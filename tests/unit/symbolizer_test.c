#include "stack_support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/match.h"
#include "base/text.h"
#include "binary/elf/binary.h"
#include "symbolize/kernel_stack.h"

static void need_mapping_reports(void)
{
	if (symbolizer_descriptor(symbolizer) < 0)
		skip();
}

static void names_a_return_address_by_the_byte_before_it(void **state)
{
	(void)state;
	struct pk_snapshot *snapshot = snapshot_of(STACKS "chain-fixed", "sort");
	__u64 entry = address_in(STACKS "chain-fixed", "compare");
	const __u64 user[] = { entry, entry + 1, entry, 16, entry + 1 };

	snapshot->head.user_count = COUNT_OF(user);
	const struct stack *stack = symbolizer_name(symbolizer, &snapshot->head, user);
	assert_true(glob_matches("compare<compare<*...", describe_stack(stack)));
	assert_int_equal(stack->count, 3);
	assert_true(!stack->frames[2].function || !text_equals(stack->frames[2].function, "compare"));
	assert_int_equal(stack->frames[0].offset, 0);
	assert_int_equal(stack->frames[1].offset, 1);
	free(snapshot);
}

static void names_generated_code_from_a_trusted_map(void **state)
{
	(void)state;
	struct pk_snapshot *trusted = snapshot_of(STACKS "chain-plain", "generated");
	struct pk_snapshot *linked = snapshot_of(STACKS "chain-plain", "generated");
	char *trusted_path = xasprintf("/tmp/perf-%u.map", trusted->head.pid);
	char *linked_path = xasprintf("/tmp/perf-%u.map", linked->head.pid);

	assert_unwinds_to(trusted, "libc.so.6<stop_here<Script:hot loop<call_generated<main<libc.so.6<_start");
	assert_int_equal(rename(linked_path, trusted_path), 0);
	assert_int_equal(symlink(trusted_path, linked_path), 0);
	assert_unwinds_to(linked, "libc.so.6<stop_here<unnamed<call_generated<main<libc.so.6<_start");
	unlink(trusted_path);
	unlink(linked_path);
	free(trusted_path);
	free(linked_path);
}

static void tells_apart_libraries_that_had_one_address(void **state)
{
	(void)state;
	need_mapping_reports();
	symbolizer_add_process(symbolizer, getpid());
	pid_t pid = child_start(ARGS(STACKS "chain-plain", "plugins", STACKS "first.so", STACKS "second.so"));

	child_run_to_stop(pid);
	struct pk_snapshot *first = take_snapshot(pid);
	child_run_to_stop(pid);
	struct pk_snapshot *second = take_snapshot(pid);
	child_end(pid);
	assert_unwinds_to(second, "libc.so.6<stop_here<second_inner<enter<call_plugin<main<libc.so.6<_start");
	assert_unwinds_to(first, "libc.so.6<stop_here<first_inner<enter<call_plugin<main<libc.so.6<_start");
}

/* Nothing of the container is left when its stack is named. */
static void names_files_and_generated_code_in_a_container(void **state)
{
	(void)state;
	need_mapping_reports();
	if (geteuid() != 0)
		skip();
	symbolizer_add_process(symbolizer, getpid());
	pid_t pid = child_start(ARGS("/usr/bin/unshare", "--mount", "sh", "-c",
				     "exec <$0 && mount -t tmpfs none /tmp && cat >/tmp/app && chmod +x /tmp/app && "
				     "exec /tmp/app generated",
				     STACKS "chain-plain"));
	child_run_to_stop(pid);
	struct pk_snapshot *snapshot = take_snapshot(pid);
	symbolizer_poll(symbolizer);
	child_end(pid);
	assert_unwinds_to(snapshot, "libc.so.6<stop_here<Script:hot loop<call_generated<main<libc.so.6<_start");
}

static void copy_file(const char *from, const char *to)
{
	pid_t pid = child_start(ARGS("/bin/cp", from, to));

	assert_int_equal(child_resume(pid, PTRACE_CONT, 0), 0);
}

static void names_a_deleted_file_but_not_an_overwritten_one(void **state)
{
	(void)state;
	char folder[] = "/tmp/probekit-XXXXXX";
	char *path = xasprintf("%s/copy", mkdtemp(folder));

	copy_file(STACKS "chain-plain", path);
	struct pk_snapshot *overwritten = snapshot_of(path, "sort");
	copy_file(STACKS "chain-lld", path);
	struct pk_snapshot *deleted = snapshot_of(path, "sort");
	unlink(path);
	rmdir(folder);
	free(path);
	assert_unwinds_to(deleted, SORT_CHAIN);
	assert_unwinds_to(overwritten, "libc.so.6<unnamed*...");
}

static void opens_files_again_when_descriptors_are_few(void **state)
{
	(void)state;
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 24 + sysconf(_SC_NPROCESSORS_CONF), limit.rlim_max });
	struct pk_snapshot *first = snapshot_of(STACKS "chain-plain", "sort");
	free(snapshot_of(STACKS "chain-32", "sort"));
	assert_unwinds_to(first, SORT_CHAIN);
	setrlimit(RLIMIT_NOFILE, &limit);
}

static const char *own_name_in(pid_t pid, uint64_t time_ns)
{
	const __u64 user = (uintptr_t)own_name_in;
	struct probekit_stack_head head = { .time_ns = time_ns, .pid = pid, .user_count = 1 };

	return describe_stack(symbolizer_name(symbolizer, &head, &user));
}

static void keeps_exited_children_until_told(void **state)
{
	(void)state;
	pid_t children[200];

	need_mapping_reports();
	symbolizer_add_process(symbolizer, getpid());
	for (size_t i = 0; i < COUNT_OF(children); i++) {
		children[i] = fork();
		if (children[i] == 0)
			_exit(0);
		waitpid(children[i], NULL, 0);
		symbolizer_poll(symbolizer);
	}
	uint64_t time_ns = monotonic_ns();
	symbolizer_forget_before(symbolizer, time_ns);
	for (size_t i = 0; i < COUNT_OF(children); i++)
		assert_string_equal(own_name_in(children[i], time_ns), "own_name_in");
	symbolizer_forget_before(symbolizer, monotonic_ns());
	assert_string_equal(own_name_in(children[0], time_ns), "unnamed");
	assert_string_equal(own_name_in(getpid(), time_ns), "own_name_in");
}

/* The frame that a new reader makes of the second byte of compare(), given one hint. */
static const struct frame *name_pinned(const char *program, const char *hint, pid_t pid)
{
	struct probekit_stack stack = { .head = { .pid = pid, .user_count = 1 }, .user = { { .status = 1 } } };
	struct binary *file = binary_open(program);
	uint64_t offset;

	assert_true(binary_offset_of(file, address_in(program, "compare") + 1, &offset));
	stack.user[0].offset = offset;
	memcpy(stack.user[0].build_id, file->build_id, PROBEKIT_BUILD_ID_SIZE);
	binary_close(file);
	symbolizer_free(symbolizer);
	symbolizer = symbolizer_new(SYMBOLIZE_PINNED);
	symbolizer_add_hint(symbolizer, stack.user[0].build_id, hint);
	return symbolizer_name_pinned(symbolizer, &stack)->frames;
}

static void assert_is_compare(const struct frame *frame)
{
	assert_non_null(frame->function);
	assert_string_equal(frame->function, "compare");
	assert_int_equal(frame->offset, 1);
}

static void names_pinned_stacks_by_build_id(void **state)
{
	(void)state;
	assert_is_compare(name_pinned(STACKS "chain-plain", STACKS "chain-plain", 0));
	assert_is_compare(name_pinned(STACKS "chain-plain", STACKS "chain-plain.debug", 0));
	assert_is_compare(name_pinned(STACKS "chain-lld", STACKS "chain-lld.debug", 0));

	const struct frame *frame = name_pinned(STACKS "chain-fixed", STACKS "chain-plain", 0);
	assert_null(frame->function);
	assert_int_equal(strspn(frame->file, "0123456789abcdef"), 2 * PROBEKIT_BUILD_ID_SIZE);

	pid_t pid = child_start(ARGS(STACKS "chain-fixed"));
	assert_is_compare(name_pinned(STACKS "chain-fixed", "/nowhere", pid));
	child_end(pid);
}

static size_t tracer_frames_among(const char **names)
{
	struct frame frames[8];
	size_t count = 0;

	for (; names[count]; count++)
		frames[count] = (struct frame){ .function = *names[count] ? names[count] : NULL };
	return kernel_stack_tracer_frames(frames, count);
}

static void drops_only_the_tracers_kernel_frames(void **state)
{
	(void)state;
	assert_int_equal(tracer_frames_among(ARGS("bpf_prog_0123456789abcdef_x", "", "bpf_trampoline_1", "vfs_read")),
			 3);
	assert_int_equal(tracer_frames_among(ARGS("bpf_prog_load", "__sys_bpf")), 0);
	assert_int_equal(tracer_frames_among(ARGS("", "vfs_read", "bpf_trace_run2")), 0);
	assert_int_equal(tracer_frames_among(ARGS("uprobe_dispatcher", "uprobe_notify_resume", "asm_exc_int3")), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		symbolizer_test(names_a_return_address_by_the_byte_before_it),
		symbolizer_test(names_generated_code_from_a_trusted_map),
		symbolizer_test(tells_apart_libraries_that_had_one_address),
		symbolizer_test(names_files_and_generated_code_in_a_container),
		symbolizer_test(names_a_deleted_file_but_not_an_overwritten_one),
		symbolizer_test(opens_files_again_when_descriptors_are_few),
		symbolizer_test(keeps_exited_children_until_told),
		symbolizer_test(names_pinned_stacks_by_build_id),
		symbolizer_test(drops_only_the_tracers_kernel_frames),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

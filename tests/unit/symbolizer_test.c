/* Snapshots are taken of real children with ptrace, whose registers have the layout of struct pt_regs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/match.h"
#include "base/text.h"
#include "elf/registers.h"
#include "elf/symbols.h"
#include "report/kernel_stack.h"
#include "report/symbolizer.h"
#include "sys/perf.h"
#include "sys/process.h"

#define STACKS FIXTURES "/stacks/"
#define CODE_SEGMENT_WORD 17
#define CODE_SEGMENT_32 0x23
#define ARGS(...) ((const char *[]){ __VA_ARGS__, NULL })

static struct symbolizer *symbolizer;

static int set_up(void **state)
{
	(void)state;
	symbolizer = symbolizer_new(SYMBOLIZE_ADDED);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	symbolizer_free(symbolizer);
	return 0;
}

static void need_mapping_reports(void)
{
	if (symbolizer_descriptor(symbolizer) < 0)
		skip();
}

/* The signal that stopped it, or 0 if it exited. */
static int resume(pid_t pid, enum __ptrace_request how, long signal_number)
{
	int status;

	assert_int_equal(ptrace(how, pid, NULL, signal_number), 0);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static void run_to_stop(pid_t pid)
{
	for (int got = 0; (got = resume(pid, PTRACE_CONT, got == SIGUSR1 ? got : 0)) != SIGUSR2;)
		assert_int_not_equal(got, 0);
}

/* Leaves it stopped just after its exec. */
static pid_t start(const char **argv)
{
	pid_t pid = fork();

	if (pid == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execv(argv[0], (char **)argv);
		_exit(1);
	}
	assert_int_equal(waitpid(pid, NULL, 0), pid);
	assert_int_equal(ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_EXITKILL), 0);
	return pid;
}

static void end(pid_t pid)
{
	kill(pid, SIGKILL);
	assert_int_equal(waitpid(pid, NULL, 0), pid);
}

/* Copies from the stack pointer, as BPF does. */
static struct pk_snapshot *take_snapshot(pid_t pid)
{
	struct pk_snapshot *snapshot = xcalloc(1, sizeof(*snapshot) + PK_MAX_SNAPSHOT_PAGES * PK_PAGE_SIZE);

	assert_int_equal(ptrace(PTRACE_GETREGS, pid, NULL, snapshot->registers), 0);
	snapshot->is_32_bit = snapshot->registers[CODE_SEGMENT_WORD] == CODE_SEGMENT_32;
	snapshot->head = (struct probekit_stack_head){ .time_ns = monotonic_ns(), .pid = pid };
	snapshot->address = snapshot->registers[X86_SP];
	for (int page = 0; page < PK_MAX_SNAPSHOT_PAGES; page++) {
		uint64_t from = snapshot->address + snapshot->size, size = PK_PAGE_SIZE - from % PK_PAGE_SIZE;
		if (!process_read(pid, from, snapshot->data + snapshot->size, size))
			break;
		snapshot->size += size;
	}
	return snapshot;
}

/* The child has gone by the time that anything is named. */
static struct pk_snapshot *snapshot_of(const char *program, const char *chain)
{
	pid_t pid = start(ARGS(program, chain));

	run_to_stop(pid);
	symbolizer_add_process(symbolizer, pid);
	struct pk_snapshot *snapshot = take_snapshot(pid);
	end(pid);
	return snapshot;
}

/* "inner<outer<...", with the file in place of any function that is not the fixture's, and "..." if it is cut. */
static const char *describe(const struct stack *stack)
{
	static char text[16384];
	const char *before = "";
	size_t used = 0;

	text[0] = '\0';
	for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count; frame++) {
		const char *file = frame->file ? path_basename(frame->file) : "nowhere";
		bool is_system = glob_matches("*.so.*", file) || text_equals(file, "[vdso]");
		const char *name = is_system ? file : frame->function ? frame->function : "unnamed";
		if (!is_system || !text_equals(name, before))
			used += snprintf(text + used, sizeof(text) - used, "%s%s", used ? "<" : "", name);
		before = name;
	}
	snprintf(text + used, sizeof(text) - used, "%s", stack->is_cut ? "..." : "");
	return text;
}

static void assert_unwinds_to(struct pk_snapshot *snapshot, const char *pattern)
{
	const char *text = describe(symbolizer_unwind(symbolizer, snapshot));

	free(snapshot);
	if (!glob_matches(pattern, text))
		fail_msg("%s is not %s", text, pattern);
}

#define SORT_CHAIN "*libc.so.6<stop_here<compare<libc.so.6<sort<main<libc.so.6<_start"

static void unwinds_through_libc_in_every_kind_of_build(void **state)
{
	(void)state;
	for (const char **program = ARGS(STACKS "chain-plain", STACKS "chain-32", STACKS "chain-lld",
					 STACKS "chain-fixed", STACKS "chain-debug-frame");
	     *program; program++)
		assert_unwinds_to(snapshot_of(*program, "sort"), SORT_CHAIN);
}

static void follows_the_frame_pointer_where_there_are_no_rules(void **state)
{
	(void)state;
	assert_unwinds_to(snapshot_of(STACKS "chain-no-rules", "sort"), SORT_CHAIN);
}

static void leaves_stripped_functions_unnamed(void **state)
{
	(void)state;
	assert_unwinds_to(snapshot_of(STACKS "chain-stripped", "sort"),
			  "libc.so.6<unnamed<unnamed<libc.so.6<unnamed<unnamed<libc.so.6<unnamed");
}

static void unwinds_through_a_signal_frame(void **state)
{
	(void)state;
	for (const char **program = ARGS(STACKS "chain-plain", STACKS "chain-32"); *program; program++)
		assert_unwinds_to(snapshot_of(*program, "signal"),
				  "*<stop_here<stop_on_signal<*libc.so.6<interrupt<main<libc.so.6<_start");
}

static void unwinds_from_every_instruction(void **state)
{
	(void)state;
	for (const char **program = ARGS(STACKS "chain-plain", STACKS "chain-32"); *program; program++) {
		pid_t pid = start(ARGS(*program, "tour"));
		bool was_in_vdso = false, was_in_loader = false, was_in_handler = false;

		run_to_stop(pid);
		symbolizer_add_process(symbolizer, pid);
		for (int got = 0; (got = resume(pid, PTRACE_SINGLESTEP, got == SIGUSR1 ? got : 0)) != SIGUSR2;) {
			struct pk_snapshot *snapshot = take_snapshot(pid);
			const char *text = describe(symbolizer_unwind(symbolizer, snapshot));
			was_in_vdso |= text_starts_with(text, "[vdso]");
			was_in_loader |= text_starts_with(text, "ld-linux");
			was_in_handler |= text_starts_with(text, "on_signal");
			assert_unwinds_to(snapshot, "*tour<main<libc.so.6<_start");
		}
		end(pid);
		assert_true(was_in_vdso && was_in_loader && was_in_handler);
	}
}

static void says_when_the_copy_ends_before_the_stack(void **state)
{
	(void)state;
	struct pk_snapshot *snapshot = snapshot_of(STACKS "chain-plain", "deep");
	const struct stack *stack = symbolizer_unwind(symbolizer, snapshot);
	size_t depth = 0;

	for (size_t i = 0; i < stack->count; i++)
		depth += stack->frames[i].function && text_equals(stack->frames[i].function, "recurse");
	assert_int_equal(depth, 201);
	assert_false(stack->is_cut);
	snapshot->size = 1024;
	assert_unwinds_to(snapshot, "libc.so.6<stop_here<recurse<*<recurse...");
}

static void survives_any_stack_contents(void **state)
{
	(void)state;
	struct pk_snapshot *snapshot = snapshot_of(STACKS "chain-plain", "signal");
	uint64_t *words = (uint64_t *)snapshot->data;
	size_t count = snapshot->size / sizeof(*words), cut = 0;

	srandom(1);
	for (int round = 0; round < 5000; round++) {
		words[random() % count] = words[random() % count] + random() % 3;
		cut += symbolizer_unwind(symbolizer, snapshot)->is_cut;
	}
	assert_in_range(cut, 1, 4999);
	free(snapshot);
}

static uint64_t address_in(const char *program, const char *function)
{
	struct elf_file *file = elf_file_open(program);
	symbol_list found = { 0 };

	elf_symbols_named(file, function, &file->arena, &found);
	uint64_t address = found.count == 1 ? found.items[0].address : 0;
	elf_file_close(file);
	assert_int_not_equal(address, 0);
	return address;
}

static void adds_the_function_that_returned(void **state)
{
	(void)state;
	struct pk_snapshot *snapshot = snapshot_of(STACKS "chain-fixed", "sort");

	snapshot->returned_from = address_in(STACKS "chain-fixed", "recurse");
	assert_unwinds_to(snapshot, "recurse<" SORT_CHAIN);
}

static void names_a_return_address_by_the_byte_before_it(void **state)
{
	(void)state;
	struct pk_snapshot *snapshot = snapshot_of(STACKS "chain-fixed", "sort");
	__u64 entry = address_in(STACKS "chain-fixed", "compare");
	const __u64 user[] = { entry, entry + 1, entry, 16, entry + 1 };

	snapshot->head.user_count = COUNT_OF(user);
	const struct stack *stack = symbolizer_name(symbolizer, &snapshot->head, user);
	assert_true(glob_matches("compare<compare<*...", describe(stack)));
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
	pid_t pid = start(ARGS(STACKS "chain-plain", "plugins", STACKS "first.so", STACKS "second.so"));

	run_to_stop(pid);
	struct pk_snapshot *first = take_snapshot(pid);
	run_to_stop(pid);
	struct pk_snapshot *second = take_snapshot(pid);
	end(pid);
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
	pid_t pid = start(ARGS("/usr/bin/unshare", "--mount", "sh", "-c",
			       "exec <$0 && mount -t tmpfs none /tmp && cat >/tmp/app && chmod +x /tmp/app && "
			       "exec /tmp/app generated",
			       STACKS "chain-plain"));
	run_to_stop(pid);
	struct pk_snapshot *snapshot = take_snapshot(pid);
	symbolizer_poll(symbolizer);
	end(pid);
	assert_unwinds_to(snapshot, "libc.so.6<stop_here<Script:hot loop<call_generated<main<libc.so.6<_start");
}

static void stops_at_the_trampoline_of_a_return_probe(void **state)
{
	(void)state;
	struct elf_file *file = elf_file_open(STACKS "chain-plain");
	uint64_t offset;

	assert_true(elf_offset_of(file, address_in(STACKS "chain-plain", "compare"), &offset));
	elf_file_close(file);
	if (geteuid() != 0)
		skip();
	pid_t pid = start(ARGS(STACKS "chain-plain", "sort"));
	int probe = perf_open_uprobe(STACKS "chain-plain", offset, 0, true, pid);
	symbolizer_add_process(symbolizer, pid);
	run_to_stop(pid);
	struct pk_snapshot *snapshot = take_snapshot(pid);
	end(pid);
	close(probe);
	assert_unwinds_to(snapshot, "libc.so.6<stop_here<compare...");
}

static void copy_file(const char *from, const char *to)
{
	pid_t pid = start(ARGS("/bin/cp", from, to));

	assert_int_equal(resume(pid, PTRACE_CONT, 0), 0);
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

	return describe(symbolizer_name(symbolizer, &head, &user));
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
	struct elf_file *file = elf_file_open(program);
	uint64_t offset;

	assert_true(elf_offset_of(file, address_in(program, "compare") + 1, &offset));
	stack.user[0].offset = offset;
	memcpy(stack.user[0].build_id, file->build_id, PROBEKIT_BUILD_ID_SIZE);
	elf_file_close(file);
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

	pid_t pid = start(ARGS(STACKS "chain-fixed"));
	assert_is_compare(name_pinned(STACKS "chain-fixed", "/nowhere", pid));
	end(pid);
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

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(unwinds_through_libc_in_every_kind_of_build),
		TEST(follows_the_frame_pointer_where_there_are_no_rules),
		TEST(leaves_stripped_functions_unnamed),
		TEST(unwinds_through_a_signal_frame),
		TEST(unwinds_from_every_instruction),
		TEST(says_when_the_copy_ends_before_the_stack),
		TEST(survives_any_stack_contents),
		TEST(adds_the_function_that_returned),
		TEST(names_a_return_address_by_the_byte_before_it),
		TEST(names_generated_code_from_a_trusted_map),
		TEST(tells_apart_libraries_that_had_one_address),
		TEST(names_files_and_generated_code_in_a_container),
		TEST(stops_at_the_trampoline_of_a_return_probe),
		TEST(names_a_deleted_file_but_not_an_overwritten_one),
		TEST(opens_files_again_when_descriptors_are_few),
		TEST(keeps_exited_children_until_told),
		TEST(names_pinned_stacks_by_build_id),
		TEST(drops_only_the_tracers_kernel_frames),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

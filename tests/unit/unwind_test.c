#include "stack_support.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "binary/elf/binary.h"
#include "sys/kernel/perf.h"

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
		pid_t pid = child_start(ARGS(*program, "tour"));
		bool was_in_vdso = false, was_in_loader = false, was_in_handler = false;

		child_run_to_stop(pid);
		symbolizer_add_process(symbolizer, pid);
		for (int got = 0; (got = child_resume(pid, PTRACE_SINGLESTEP, got == SIGUSR1 ? got : 0)) != SIGUSR2;) {
			struct pk_snapshot *snapshot = take_snapshot(pid);
			const char *text = describe_stack(symbolizer_unwind(symbolizer, snapshot));
			was_in_vdso |= text_starts_with(text, "[vdso]");
			was_in_loader |= text_starts_with(text, "ld-linux");
			was_in_handler |= text_starts_with(text, "on_signal");
			assert_unwinds_to(snapshot, "*tour<main<libc.so.6<_start");
		}
		child_end(pid);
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

static void adds_the_function_that_returned(void **state)
{
	(void)state;
	struct pk_snapshot *snapshot = snapshot_of(STACKS "chain-fixed", "sort");

	snapshot->returned_from = address_in(STACKS "chain-fixed", "recurse");
	assert_unwinds_to(snapshot, "recurse<" SORT_CHAIN);
}

static void stops_at_the_trampoline_of_a_return_probe(void **state)
{
	(void)state;
	struct binary *file = binary_open(STACKS "chain-plain");
	uint64_t offset;

	assert_true(binary_offset_of(file, address_in(STACKS "chain-plain", "compare"), &offset));
	binary_close(file);
	if (geteuid() != 0)
		skip();
	pid_t pid = child_start(ARGS(STACKS "chain-plain", "sort"));
	int probe = perf_open_uprobe(STACKS "chain-plain", offset, 0, true, pid);
	symbolizer_add_process(symbolizer, pid);
	child_run_to_stop(pid);
	struct pk_snapshot *snapshot = take_snapshot(pid);
	child_end(pid);
	close(probe);
	assert_unwinds_to(snapshot, "libc.so.6<stop_here<compare...");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		symbolizer_test(unwinds_through_libc_in_every_kind_of_build),
		symbolizer_test(follows_the_frame_pointer_where_there_are_no_rules),
		symbolizer_test(leaves_stripped_functions_unnamed),
		symbolizer_test(unwinds_through_a_signal_frame),
		symbolizer_test(unwinds_from_every_instruction),
		symbolizer_test(says_when_the_copy_ends_before_the_stack),
		symbolizer_test(survives_any_stack_contents),
		symbolizer_test(adds_the_function_that_returned),
		symbolizer_test(stops_at_the_trampoline_of_a_return_probe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

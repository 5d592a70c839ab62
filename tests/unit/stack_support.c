#include "stack_support.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/x86/registers.h"
#include "base/clock.h"
#include "base/match.h"
#include "base/text.h"
#include "binary/elf/symbols.h"
#include "sys/proc/process.h"

#define CODE_SEGMENT_WORD 17
#define CODE_SEGMENT_32 0x23

struct symbolizer *symbolizer;

int symbolizer_set_up(void **state)
{
	(void)state;
	symbolizer = symbolizer_new(SYMBOLIZE_ADDED);
	return 0;
}

int symbolizer_tear_down(void **state)
{
	(void)state;
	symbolizer_free(symbolizer);
	return 0;
}

int child_resume(pid_t pid, enum __ptrace_request how, long signal_number)
{
	int status;

	assert_int_equal(ptrace(how, pid, NULL, signal_number), 0);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	return WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

void child_run_to_stop(pid_t pid)
{
	for (int got = 0; (got = child_resume(pid, PTRACE_CONT, got == SIGUSR1 ? got : 0)) != SIGUSR2;)
		assert_int_not_equal(got, 0);
}

pid_t child_start(const char **argv)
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

void child_end(pid_t pid)
{
	kill(pid, SIGKILL);
	assert_int_equal(waitpid(pid, NULL, 0), pid);
}

struct pk_snapshot *take_snapshot(pid_t pid)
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

struct pk_snapshot *snapshot_of(const char *program, const char *chain)
{
	pid_t pid = child_start(ARGS(program, chain));

	child_run_to_stop(pid);
	symbolizer_add_process(symbolizer, pid);
	struct pk_snapshot *snapshot = take_snapshot(pid);
	child_end(pid);
	return snapshot;
}

const char *describe_stack(const struct stack *stack)
{
	static char text[16384];
	const char *before = "";
	size_t used = 0;

	text[0] = '\0';
	for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count; frame++) {
		const char *file = frame->file ? path_basename(frame->file) : "nowhere";
		bool is_system = glob_matches("*.so.*", file) || text_equals(file, "[vdso]");
		bool has_symbol = frame->function && !glob_matches("*+0x*", frame->function);
		const char *name = is_system ? file : has_symbol ? frame->function : "unnamed";
		if (!is_system || !text_equals(name, before))
			used += snprintf(text + used, sizeof(text) - used, "%s%s", used ? "<" : "", name);
		before = name;
	}
	snprintf(text + used, sizeof(text) - used, "%s", stack->is_cut ? "..." : "");
	return text;
}

void assert_unwinds_to(struct pk_snapshot *snapshot, const char *pattern)
{
	const char *text = describe_stack(symbolizer_unwind(symbolizer, snapshot));

	free(snapshot);
	if (!glob_matches(pattern, text))
		fail_msg("%s is not %s", text, pattern);
}

uint64_t address_in(const char *program, const char *function)
{
	struct binary *file = binary_open(program);
	symbol_list found = { 0 };

	binary_symbols_named(file, function, &file->arena, &found);
	uint64_t address = found.count == 1 ? found.items[0].address : 0;
	binary_close(file);
	assert_int_not_equal(address, 0);
	return address;
}

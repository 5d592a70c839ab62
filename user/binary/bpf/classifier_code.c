#include "binary/bpf/classifier_code.h"

#include <stdint.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/memory.h"

/* libbpf puts a call of this in the place of what it could not relocate. The verifier refuses it unless it is dead. */
#define FAILED_RELOCATION 0xbad2310

enum helper_use {
	HELPER_REFUSED,
	HELPER_ALLOWED,
	HELPER_ASKS_ABOUT_TASK,
};

/*
 * Each changes nothing but the classifier's own memory, takes a short time, and can be called by every kind of program
 * that we load. bpf_loop() is short only because the loader limits its rounds.
 */
static const unsigned char helper_uses[] = {
	[BPF_FUNC_map_lookup_elem] = HELPER_ALLOWED,
	[BPF_FUNC_map_update_elem] = HELPER_ALLOWED,
	[BPF_FUNC_map_delete_elem] = HELPER_ALLOWED,
	[BPF_FUNC_probe_read_user] = HELPER_ALLOWED,
	[BPF_FUNC_probe_read_user_str] = HELPER_ALLOWED,
	[BPF_FUNC_copy_from_user] = HELPER_ALLOWED,
	[BPF_FUNC_probe_read_kernel] = HELPER_ALLOWED,
	[BPF_FUNC_probe_read_kernel_str] = HELPER_ALLOWED,
	[BPF_FUNC_ktime_get_ns] = HELPER_ALLOWED,
	[BPF_FUNC_ktime_get_boot_ns] = HELPER_ALLOWED,
	[BPF_FUNC_get_prandom_u32] = HELPER_ALLOWED,
	[BPF_FUNC_loop] = HELPER_ALLOWED,
	[BPF_FUNC_snprintf] = HELPER_ALLOWED,
	[BPF_FUNC_strncmp] = HELPER_ALLOWED,
	[BPF_FUNC_get_smp_processor_id] = HELPER_ASKS_ABOUT_TASK,
	[BPF_FUNC_get_current_pid_tgid] = HELPER_ASKS_ABOUT_TASK,
	[BPF_FUNC_get_current_uid_gid] = HELPER_ASKS_ABOUT_TASK,
	[BPF_FUNC_get_current_comm] = HELPER_ASKS_ABOUT_TASK,
	[BPF_FUNC_get_current_cgroup_id] = HELPER_ASKS_ABOUT_TASK,
	[BPF_FUNC_get_current_task] = HELPER_ASKS_ABOUT_TASK,
	[BPF_FUNC_get_current_task_btf] = HELPER_ASKS_ABOUT_TASK,
};

static int refuse_helper(const char *path, unsigned number)
{
#define HELPER_NAME(name) [BPF_FUNC_##name] = #name
	static const char *const names[] = { __BPF_FUNC_MAPPER(HELPER_NAME) };
#undef HELPER_NAME

	if (number < COUNT_OF(names))
		error_set(STATUS_BAD_INPUT, "%s calls bpf_%s(), which a classifier may not", path, names[number]);
	else
		error_set(STATUS_BAD_INPUT, "%s calls helper %u, which a classifier may not", path, number);
	return fail_hint("it may only read memory and use its own maps: docs/classifiers.md lists the helpers");
}

static int check_instruction(const char *path, const struct bpf_insn *step, bool *asks_about_task)
{
	unsigned class = BPF_CLASS(step->code), helper = (unsigned)step->imm;

	if (is_helper_call(step)) {
		enum helper_use use = helper < COUNT_OF(helper_uses) ? helper_uses[helper] : HELPER_REFUSED;

		*asks_about_task |= use == HELPER_ASKS_ABOUT_TASK;
		return use != HELPER_REFUSED || helper == FAILED_RELOCATION ? 0 : refuse_helper(path, helper);
	}
	if (refers_to_function(step) || refers_to_map(step))
		return 0;
	if ((class == BPF_JMP || class == BPF_JMP32) && BPF_OP(step->code) == BPF_CALL)
		return fail_input_hint("call only helpers and the object's own functions",
				       "%s calls a kernel function or a pointer, which a classifier may not", path);
	if ((class == BPF_JMP || class == BPF_JMP32) && BPF_OP(step->code) > BPF_JSLE)
		return fail_input_hint("give each loop a small bound, or use bpf_loop()",
				       "%s has a loop that only the kernel ends (may_goto), which a classifier may not",
				       path);
	if (class == BPF_LD && (step->code != LOAD_64_BITS || step->src_reg))
		return fail_input_hint("use only the object's own variables and maps",
				       "%s loads a kernel symbol or a packet, which a classifier may not", path);
	return 0;
}

int classifier_code_check(const char *path, const struct bpf_insn *code, size_t length, bool *asks_about_task)
{
	if (length > MAX_CLASSIFIER_INSTRUCTIONS)
		return fail_input_hint("use loops or bpf_loop()", "%s has more than %d instructions", path,
				       MAX_CLASSIFIER_INSTRUCTIONS);
	for (size_t i = 0; i < length; i++) {
		if (check_instruction(path, &code[i], asks_about_task))
			return -1;
		if (code[i].code == LOAD_64_BITS && (++i == length || code[i].code))
			return fail_input_hint("compile it again", "%s is damaged: an instruction is cut short", path);
	}
	return 0;
}

int classifier_code_check_loops(const char *path, const struct bpf_insn *code, size_t length)
{
	int64_t other_functions = (int64_t)length;

	for (size_t i = 0; i < length; i++)
		if (refers_to_function(&code[i]))
			other_functions = MIN(other_functions, (int64_t)i + code[i].imm + 1);
	for (size_t i = 0; i < length; i++)
		if ((int64_t)i >= other_functions && is_helper_call(&code[i]) && code[i].imm == BPF_FUNC_loop)
			return fail_input_hint("loops within loops could stall the target: use a `for` loop there, or "
					       "make the function __always_inline",
					       "%s calls bpf_loop() from a callback or another function", path);
	return 0;
}

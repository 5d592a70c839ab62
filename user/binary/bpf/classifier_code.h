/* The instructions that a classifier may have. What is not listed as harmless is refused. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#define MAX_CLASSIFIER_INSTRUCTIONS 32768
#define LOAD_64_BITS (BPF_LD | BPF_IMM | BPF_DW) /* it takes the room of two instructions */

/* Gives -1, with an error that starts with `path`. Sets `*asks_about_task` if a helper tells of the running task. */
int classifier_code_check(const char *path, const struct bpf_insn *code, size_t length, bool *asks_about_task);
/* For relocated code, which starts with the classifier. Only that function may call bpf_loop(), so none is nested. */
int classifier_code_check_loops(const char *path, const struct bpf_insn *code, size_t length);

static inline bool is_helper_call(const struct bpf_insn *step)
{
	return step->code == (BPF_JMP | BPF_CALL) && !step->src_reg;
}

/* A call of a function, or the load of a callback's address. Either counts from the next instruction. */
static inline bool refers_to_function(const struct bpf_insn *step)
{
	return (step->code == (BPF_JMP | BPF_CALL) && step->src_reg == BPF_PSEUDO_CALL) ||
	       (step->code == LOAD_64_BITS && step->src_reg == BPF_PSEUDO_FUNC);
}

static inline bool refers_to_map(const struct bpf_insn *step)
{
	return step->code == LOAD_64_BITS &&
	       (step->src_reg == BPF_PSEUDO_MAP_FD || step->src_reg == BPF_PSEUDO_MAP_VALUE);
}

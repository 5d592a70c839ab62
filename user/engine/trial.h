/*
 * Puts the real BPF programs before the verifier, for --check. An empty program loads on kernels that refuse ours.
 * Each trial plans a small trace and loads it, but attaches nothing.
 */
#pragma once

#include "loader/programs.h"

struct trials;

/* `btf_path` is that of --btf, or NULL. */
struct trials *trials_new(const char *btf_path);
void trials_free(struct trials *trials);
/* Fails, with the error that a trace would give, unless the kernel takes the program. */
int trials_load(struct trials *trials, enum program_kind kind);

/* The addresses of files and of their variables, in whichever process and thread a hit is for. */
#pragma once

#include "state/source.h"

/* Adds a fetch that gives the variable's address, and gives its index, or -1. */
int64_t add_address_fetch(struct state_context *context, struct target_file *file, const struct argument *variable);
/* The number by which BPF finds the file in a process, or -1. */
int image_of(struct state_context *context, struct target_file *file);

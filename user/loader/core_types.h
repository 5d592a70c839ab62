/*
 * CO-RE needs a few dozen of the kernel's types, but libbpf would copy and search all of them, which takes more memory
 * than the rest of a trace and much of its start. So it is given a BTF file with only those.
 *
 * The types get new ids, and their pointers lead nowhere: BPF must not use bpf_core_type_id_kernel() or
 * bpf_core_type_matches().
 */
#pragma once

#include <bpf/btf.h>
#include <stdbool.h>

#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"

/*
 * Writes to `output` the types of the BTF file at `path` that have a namesake in `wanted`, and all that they hold by
 * value. A file that it does not understand is copied whole. False, with errno, if reading or writing fails.
 */
bool core_types_write(const char *path, const struct btf *wanted, int output);

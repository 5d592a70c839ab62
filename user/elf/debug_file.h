/* Separate debug files, found on disk where gdb would look. Nothing is fetched from a network. */
#pragma once

#include "elf/file.h"

/* The file's debug file, which it owns; or NULL. One from another build is never given. */
struct elf_file *elf_debug_file(struct elf_file *file);
/* The debug file under `root` ("" for ours) with this build ID, for the caller to close; or NULL. */
struct elf_file *elf_debug_file_by_build_id(const char *root, const uint8_t *id, size_t size);

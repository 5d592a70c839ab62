/* Separate debug files, found on disk where gdb would look. Nothing is fetched from a network. */
#pragma once

#include "binary/elf/binary.h"

/* The file's debug file, which it owns; or NULL. One from another build is never given. */
struct binary *binary_debug_file(struct binary *file);
/* The debug file under `root` ("" for ours) with this build ID, for the caller to close; or NULL. */
struct binary *binary_debug_file_by_build_id(const char *root, const uint8_t *id, size_t size);

/* Separate debug files: on disk where gdb would look, in the user's own folders, and at last from debuginfod. */
#pragma once

#include "binary/elf/binary.h"

/*
 * Adds --debug-dir's folders, which must outlive all searches, and allows debuginfod. That holds for the whole
 * process, as planning and stacks open their files apart. Fails if one is not a folder.
 */
int debug_files_configure(const string_list *folders);

/* The file's debug file, which it owns; or NULL. One from another build is never given. */
struct binary *binary_debug_file(struct binary *file);
/* The debug file under `root` ("" for ours) with this build ID, for the caller to close; or NULL. */
struct binary *binary_debug_file_by_build_id(const char *root, const uint8_t *id, size_t size);
/* Whether the file itself holds DWARF. */
bool binary_has_dwarf(const struct binary *file);

/* Gives whether the file at the path is the one that is sought. */
typedef bool debug_path_test(const char *path, void *context);

/* Offers `test` the places of a file that the DWARF of `file` names by a path and an ID, until it takes one. */
bool debug_part_find(struct binary *file, const char *path, const uint8_t *id, size_t size, debug_path_test *test,
		     void *context);

/* A section's bytes, inflated if need be; or NULL. */
Elf_Data *elf_section_bytes(Elf *elf, const char *name);

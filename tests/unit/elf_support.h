/* What the tests of user/elf share: binutils as the source of truth, and a scratch folder. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "binary/elf/binary.h"

#define ELF_FIXTURES FIXTURES "/elf/"

/* Emptied, with the files from elf_test_open() and the folder, by elf_test_end(). */
extern struct arena elf_test_arena;

/* Runs a shell command, which must succeed, in the scratch folder. Gives its output without the last newline. */
const char *elf_test_shell(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *elf_test_path(const char *name);
struct binary *elf_test_open(const char *path);
/* A symbol's address according to nm. */
uint64_t elf_test_nm(const char *path, const char *symbol);
int elf_test_end(void **state);

#define elf_test(function) cmocka_unit_test_teardown(function, elf_test_end)

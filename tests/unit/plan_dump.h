/* A plan in words that do not depend on how it is stored, on the machine, or on where the linker put things. */
#pragma once

#include <stdio.h>

#include "base/location.h"
#include "binary/elf/markers.h"
#include "plan/plan.h"

void plan_dump(FILE *out, const struct plan *plan);

/* The rest is for the dump's own files. Each piece of a line starts with a blank. */

/* `file` is the one that the fetch's site is in, or NULL. */
void dump_fetch(FILE *out, const struct plan *plan, const struct pk_fetch *fetch, struct binary *file);
void dump_filter(FILE *out, const struct plan *plan);
void dump_settings(FILE *out, const struct plan *plan);

/* "serve+entry", "serve+ret#2" for the function's second such instruction, or "main+nop#1 (store:tick)". */
void dump_code_place(FILE *out, struct binary *file, uint64_t address);
/* "session+4" */
void dump_data_place(FILE *out, struct binary *file, uint64_t address);
const char *dump_file_name(const struct binary *file);
struct binary *dump_image_file(const struct plan *plan, unsigned image);

/* `names` has a word for each number or bit, with blanks between. One that has no word is shown, as a number. */
void dump_choice(FILE *out, const char *names, unsigned number);
void dump_bits(FILE *out, const char *names, uint32_t bits);

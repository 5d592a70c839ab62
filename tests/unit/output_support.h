/* For tests of reports and formats: values to show, and what a format wrote. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <json-c/json.h>

#include "output/output.h"

#define INTEGER(number) ((struct cell){ .kind = CELL_INTEGER, .integer = (number) })
#define STYLED(number, how) ((struct cell){ .kind = CELL_INTEGER, .integer = (number), .style = (how) })
#define TEXT(literal) ((struct cell){ .kind = CELL_TEXT, .text = (literal), .length = sizeof(literal) - 1 })
#define CUT_TEXT(literal)                                                                                              \
	((struct cell){ .kind = CELL_TEXT, .text = (literal), .length = sizeof(literal) - 1, .is_cut = true })
#define UNREADABLE ((struct cell){ .kind = CELL_UNREADABLE })
#define FRAMES(...) ((const struct frame[]){ __VA_ARGS__ })
#define STACK(...)                                                                                                     \
	((struct cell){ .kind = CELL_STACK,                                                                            \
			.stack = &(struct stack){ .frames = FRAMES(__VA_ARGS__),                                       \
						  .count = sizeof(FRAMES(__VA_ARGS__)) / sizeof(struct frame) } })
#define CELLS(...) ((const struct cell[]){ __VA_ARGS__ })
#define NAMES(...) ((const char *const[]){ __VA_ARGS__ })
#define COMMAND(...) NAMES(__VA_ARGS__, NULL)

#define HOSTILE_NAME "</script><img src=x>\033[2J\n\";\xff"

/* One output at a time, to a file in memory. The text holds until the next capture_begin(). */
struct output *capture_begin(const char *format);
const char *capture_end(struct output *output);
const char *capture_table(const char *format, struct table *table);
const char *capture_profile(const char *format, const struct profile *profile);
/* What a program prints, which must succeed, with the last capture as its input. Skips the test if it is missing. */
const char *capture_through(const char *const *argv);

/* Strict, and with UTF-8 checked. */
struct json_object *parse_json(const char *text);
void assert_has_text(const char *text, const char *part);
uint64_t next_seeded(uint64_t *seed);

/*
 * At 100 Hz: PARSE has 10 samples in lex, RUN has 20 in scan and 10 in the kernel, and waits 2 s in 4 waits. The
 * caller frees the table.
 */
struct profile sample_profile(struct table **table);

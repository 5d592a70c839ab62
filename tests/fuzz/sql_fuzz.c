/* The lexer that BPF runs, compiled for user space. It must end, stay in its buffers, and never lengthen a statement.
 */
#include <linux/types.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

static __u64 at_most(__u64 value, __u64 limit)
{
	return value < limit ? value : limit;
}

#include "../../bpf/core/text/sql_lexer.h"

#define ROOM 64
#define MAX_READINGS 3

static void shorten(const char *statement, size_t size, enum sql_dialect dialect)
{
	char text[ROOM + sizeof(__u64)];
	struct sql_lexer lexer = { 0 };
	size_t at = 0, steps = 0;

	sql_begin(&lexer, dialect);
	for (enum sql_outcome outcome = SQL_GOES_ON; outcome == SQL_GOES_ON || outcome == SQL_MISREAD;) {
		struct sql_step step = {
			&lexer, { &lexer.shape, text, ROOM }, statement + at_most(at, size), 0, at >= size
		};

		outcome = sql_take_step(&step);
		at += step.used;
		if (outcome == SQL_MISREAD) {
			sql_restart(&lexer);
			at = 0;
		}
		if (++steps > (size + 2) * 3 * MAX_READINGS)
			abort();
	}
	if (lexer.shape.length > size)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *statement = calloc(1, size + SQL_LOOKAHEAD);

	if (!statement)
		return 0;
	memcpy(statement, data, size);
	for (enum sql_dialect dialect = SQL_ANY; dialect <= SQL_MYSQL; dialect++)
		shorten(statement, size, dialect);
	free(statement);
	return 0;
}

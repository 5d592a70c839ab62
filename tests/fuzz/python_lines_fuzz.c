#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "python_stack.h"

static struct pk_python_line_reader read_table(const uint32_t question[2], const uint8_t *table, size_t size)
{
	struct pk_python_line_reader reader = { .wanted = question[0] % 4096, .line = question[1] };

	for (size_t at = 0; at < size && pk_python_take_line_byte(&reader, table[at]);)
		at++;
	return reader;
}

/* An instruction, a first line, and a co_linetable. Reading only a part of the table must never give another line. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint32_t question[2];

	if (size < sizeof(question))
		return 0;
	memcpy(question, data, sizeof(question));
	data += sizeof(question);
	size -= sizeof(question);
	struct pk_python_line_reader whole = read_table(question, data, size),
				     part = read_table(question, data, size / 2);

	if (pk_python_line(&part) && pk_python_line(&part) != pk_python_line(&whole))
		abort();
	return 0;
}

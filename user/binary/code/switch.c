#include "binary/code/switch.h"

#include "binary/code/frame.h"
#include "binary/elf/dynamic.h"

/* A table of labels points into the middle of a function or of its cold part, as no table of functions does. */
static bool is_table_of_labels(struct binary *file, const struct body *body, uint64_t table)
{
	uint64_t first = 0;

	if (!binary_read(file, table, &first, binary_word_size(file)))
		return false;
	if (!first && file->header.e_type != ET_EXEC)
		first = binary_pointer_at(file, table);
	if (body_holds(body, first))
		return first != body->start;
	return first && first == body_possible_cold_part(file, body);
}

bool body_jump_is_local(struct binary *file, const struct body *body, const struct instruction *jump)
{
	const struct jump_context context = { body->instructions.items, jump, body->start, body->end };
	struct jump_evidence evidence = file->arch->instructions->examine_jump(&file->code, &context);

	return evidence.is_local || (evidence.is_local_if_in_frame && code_frame_is_up(file, jump->address)) ||
	       (evidence.reads_table && is_table_of_labels(file, body, evidence.table));
}

#include "store/unwound_stack.h"

#include <string.h>
#include <sys/param.h>

#include "unwind_tables.h"

/* A return probe adds the function that has returned. */
#define ROOM (PK_MAX_UNWOUND_FRAMES + 1)

const struct stack *unwound_stack_name(struct symbolizer *symbolizer, int stacks,
				       const struct pk_walked_stack *outermost)
{
	struct pk_walked_stack part = *outermost;
	__u64 frames[ROOM];
	size_t first = ROOM;

	if (part.head.user_count == PK_MAX_WALKED_FRAMES && (part.user[PK_MAX_WALKED_FRAMES - 1] & PK_FRAME_ENDS_PART))
		return NULL;
	for (;;) {
		size_t count = MIN(part.head.user_count, PK_MAX_WALKED_FRAMES);
		uint64_t inner = part.inner_part;

		if (count > first)
			return NULL;
		first -= count;
		memcpy(frames + first, part.user, count * sizeof(*frames));
		if (!inner)
			return symbolizer_name_unwound(symbolizer, &outermost->head, frames + first, ROOM - first);
		if (!count || !result_map_find(stacks, &inner, &part))
			return NULL;
	}
}

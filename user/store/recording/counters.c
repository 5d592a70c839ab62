#include "store/recording/counters.h"

struct counter counter_at(size_t index)
{
	if (index == LOSS_COUNT)
		return (struct counter){ "unreported", offsetof(struct summary, unreported), false };
	if (index > LOSS_COUNT)
		return (struct counter){ "endless", offsetof(struct summary, endless), false };
	size_t offset = losses[index].offset;
	bool is_normal =
		offset == offsetof(struct summary, unfinished) || offset == offsetof(struct summary, unmatched);

	return (struct counter){ losses[index].name, offset, !is_normal };
}

#include "report/cells.h"

#include <string.h>

#include "report/kernel_code_names.h"

struct cell cell_from_word(const struct column *column, uint64_t word, bool is_negative)
{
	struct cell cell = { .kind = CELL_REAL, .style = column->style };
	uint32_t low_half = (uint32_t)word;
	float single;

	switch (column->style) {
	case PROBEKIT_FLOAT:
		memcpy(&single, &low_half, sizeof(single));
		cell.real = single;
		break;
	case PROBEKIT_DOUBLE:
		memcpy(&cell.real, &word, sizeof(word));
		break;
	case PROBEKIT_STACK:
		return cell_from_stack(NULL);
	default:
		cell.kind = CELL_INTEGER;
		cell.integer = is_negative ? (wide_int)(int64_t)word : (wide_int)word;
		cell.text = column->labels.count ? label_name(&column->labels, word) : NULL;
		if (column->is_kernel_code)
			cell.text = kernel_code_name(word);
		if (column->style == PROBEKIT_TEXT)
			cell.style = PROBEKIT_DECIMAL;
	}
	return cell;
}

#include "binary/unwind/table.h"

#include "binary/elf/debug_file.h"
#include "binary/unwind/cfi_rows.h"
#include "binary/unwind/go_rows.h"
#include "binary/unwind/inferred_rows.h"

/* Every file has less start-up code than this with no rules, and that is not worth opening its DWARF for. */
#define START_UP_CODE_SIZE 1024

/* NULL if there is none, or it would add nothing. Go's only repeats its own table. */
static const struct binary *debug_frame_holder(struct binary *file, const range_list *gaps)
{
	if (binary_is_go(file))
		return NULL;
	if (cfi_has_debug_frame(file))
		return file;
	if (inferred_rows_work(file, gaps) < START_UP_CODE_SIZE)
		return NULL;
	return cfi_has_debug_frame(binary_debug_file(file)) ? binary_debug_file(file) : NULL;
}

void unwind_table_read(struct binary *file, struct unwind_rows *rows)
{
	cfi_rows_from_eh_frame(file, rows);
	go_rows_add(file, rows);
	range_list gaps = unwind_rows_gaps(rows, file);
	const struct binary *holder = debug_frame_holder(file, &gaps);

	if (holder) {
		cfi_rows_from_debug_frame(holder, &gaps, rows);
		gaps = unwind_rows_gaps(rows, file);
	}
	inferred_rows_add(file, &gaps, rows);
	unwind_rows_sort(rows);
}

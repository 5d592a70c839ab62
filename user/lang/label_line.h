/* One line of a label file. */
#pragma once

#include "base/type.h"

#define MAX_LABEL_LINE_LENGTH 4096

struct label_line {
	unsigned number;
	const char *text;    /* without comments, and without the blanks around it */
	const char *problem; /* NULL if it gave a label */
	bool may_be_title;   /* with a problem: nothing in it looks like a mistyped value */
	char separator;
	bool is_value_first;
	bool may_group_digits; /* its separating comma could be the one in 2,000 */
	struct label label;
};

/* `is_in_comment` carries a C comment on to the next line. */
void label_line_blank_comments(char *line, bool *is_in_comment);
/* Whether it is an empty row of a spreadsheet, a rule, a code fence, an include guard, or the brace of an enum. */
bool label_line_is_filler(const char *text);
/* Fills in the fields after `text`. */
void label_line_parse(struct label_line *row, struct arena *arena);

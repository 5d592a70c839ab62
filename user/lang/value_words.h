/* The smallest parts of a value: tokens, names, numbers, suffixes and the names of types. */
#pragma once

#include "lang/caret.h"
#include "lang/value.h"

struct scanner {
	const char *whole, *at;
	struct arena *arena;
	bool is_variable;	      /* as for variable_parse() */
	const string_list *misjudged; /* as for value_reparse(); may be NULL */
	unsigned nodes, depth;
};

/* Leaves the scanner at the mistake. */
#define fail_at(scanner, place, ...)                                                                                   \
	((scanner)->at = (place), filter_fail_at((scanner)->whole, (scanner)->at - (scanner)->whole, __VA_ARGS__), -1)

/* Skips blanks only if the token follows them, so that a value's text never ends in a blank. */
bool scanner_accept(struct scanner *scanner, const char *token);
int scanner_expect(struct scanner *scanner, const char *token);
/* `what` is for the error. */
int scan_name(struct scanner *scanner, const char *what, const char **name);

/* A number, a built-in value, an argument or a variable. */
int scan_leaf(struct scanner *scanner, struct value_spec *leaf);
/* The name of a built-in value, such as "pid"; NULL for any other source. */
const char *built_in_name(enum value_source source);

/* Accepts `:str` or `:string`. */
bool scan_text_suffix(struct scanner *scanner);
/* Any other suffix. Leaves `cast` alone if there is none. */
int scan_number_suffix(struct scanner *scanner, struct value_cast *cast);
/* Accepts a type and its closing bracket. Any name could be a type, so this alone does not show that it is a cast. */
bool scan_type(struct scanner *scanner, struct type_spec *type);

/* How one value is read at one place. */
#pragma once

#include "probe/arguments.h"
#include "value/evaluate.h"
#include "value/whole.h"

struct reading {
	struct pk_fetch fetch;
	fetch_list steps;
	field_list fields; /* of a whole struct or array, whose `fetch` has only the room that they take */
	struct column column;
	const char *unreadable;	   /* why, if the fetch is from nowhere */
	bool is_untyped;	   /* all 64 bits of a register, though the program may use only 32 */
	const char *untyped_count; /* the same of a text's length */
};

/* A number or a text. */
int read_value(const struct value_scope *scope, const struct value_spec *value, struct reading *reading);
/* These two may also give a whole struct or array. */
int read_to_show(const struct value_scope *scope, const struct value_spec *value, struct reading *reading);
int read_argument(const struct value_scope *scope, size_t index, struct reading *reading);
/* Reads a part of a value into `slot`, and says how a span's end can take it up. */
int read_to_carry(const struct value_scope *scope, const struct value_spec *part, uint8_t slot, struct reading *reading,
		  struct carried *carried);
/* Reads an object that has been worked out. */
int read_object(struct evaluation *evaluation, struct access *access, struct reading *reading);

/* Appends the steps to the plan's fetches, and gives the fetch that runs them. `site` may be NO_SITE. */
struct pk_fetch store_steps(struct sites *sites, uint32_t site, const struct reading *reading);
/* For where a negative int would change an answer without being seen. */
void warn_of_untyped(const char *name);

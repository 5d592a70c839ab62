/* Values that are text: str(), buf() and sql(), and the strings that are shown as text by themselves. */
#pragma once

#include "value/evaluation.h"

/* Whether the object reads best as text. */
bool access_is_string(const struct access *access);

/* Each ends the object's fetch, which then has PK_FETCH_TEXT. `call` has the length, if there is one. */
int read_as_text(struct evaluation *evaluation, const struct call *call /* or NULL */, struct access *access);
int read_as_strings(struct evaluation *evaluation, const struct call *call, struct access *access);
int read_as_hex(struct evaluation *evaluation, const struct call *call, struct access *access);
int read_as_sql(struct evaluation *evaluation, const struct call *call, struct access *access);

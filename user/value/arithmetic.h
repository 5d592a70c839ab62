/* C's operators and conversions on typed objects. Each leaves its result in its first object. */
#pragma once

#include "value/access.h"

/* As a cast does, to an integer, an enum or a pointer. */
int access_convert(struct steps *steps, struct access *access, struct type *type);
/* With C's promotions, and its arithmetic on pointers. */
int access_operate(struct steps *steps, struct access *left, enum pk_operation operation, struct access *right);
/* `pointer[index]`, or `*pointer` if `index` is NULL. Elements that nothing describes have the type `assumed`. */
int access_element(struct steps *steps, struct access *pointer, struct access *index, struct type *assumed);
/* Makes the index unreadable unless it is below the count. */
int access_check_index(struct steps *steps, struct access *index, struct access *count);
/* Of an array whose size is known only at the hit. */
int access_dynamic_count(struct steps *steps, const struct access *array, struct access *count);
/* `&V` */
int access_address(struct steps *steps, struct access *access);

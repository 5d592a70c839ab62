/* Numbers in network order, and IP addresses. */
#pragma once

#include "value/evaluation.h"

bool access_is_big_endian(const struct access *access);
/* For where such a number is used as it is. It does nothing for any other. */
void warn_if_big_endian(const struct access *access);
/* Reverses the low `size` bytes, as ntohs() does for two. */
int access_from_network(struct steps *steps, struct access *access, unsigned size);
/* ntop(): ends the object's fetch as text. `call` may be NULL. */
int read_as_ip_address(struct evaluation *evaluation, const struct call *call, struct access *access);

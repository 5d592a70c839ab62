/* How a probe reaches a variable of a file. */
#pragma once

#include "base/location.h"
#include "binary/elf/binary.h"

struct location variable_at_address(const struct binary *file, uint64_t address);
/* With BASE_THREAD, or one of the GOT bases and the address of its slot. */
struct location variable_in_thread(const struct binary *file, enum location_base relative_to, uint64_t got_address,
				   int64_t offset);
/* The thread-local at this offset in the file's TLS block; or unavailable, with the reason. */
struct location variable_in_tls_block(struct binary *file, uint64_t offset);

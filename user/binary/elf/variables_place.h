/* How a probe reaches a variable of a file. */
#pragma once

#include "base/location.h"
#include "binary/elf/binary.h"

struct location variable_at_address(const struct binary *file, uint64_t address);
/* With ANCHOR_THREAD, or one of the GOT anchors and the address of its slot. */
struct location variable_in_thread(const struct binary *file, enum location_anchor anchor, uint64_t got_address,
				   int64_t offset);
/* The thread-local at this offset in the file's TLS block; or unavailable, with the reason. */
struct location variable_in_tls_block(struct binary *file, uint64_t offset);

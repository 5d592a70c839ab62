#pragma once

#include <stddef.h>
#include <stdint.h>

/* libFuzzer calls this once an input. The bytes are not NUL-terminated. Returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

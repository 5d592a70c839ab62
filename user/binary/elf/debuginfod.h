/* Debug files from the servers in DEBUGINFOD_URLS, by way of libdebuginfod and its cache. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * The path of the cached debug file with this build ID, which the caller frees. NULL if no server is named or has it.
 * `name` is for messages.
 */
char *debuginfod_fetch(const uint8_t *id, size_t size, const char *name);

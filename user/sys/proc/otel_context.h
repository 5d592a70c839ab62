/* OpenTelemetry's process context (OTEP 4719), for the names of the attributes in its thread context (OTEP 4947). */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

struct otel_context {
	uint64_t timestamp, timestamp_address; /* it changes with each update */
	const char *schema;		       /* of the threads' records; NULL if none is given */
	string_list keys;		       /* by their numbers */
};

/* False if the process has published none that can be read. It sets no error. */
bool otel_context_read(pid_t pid, struct arena *arena, struct otel_context *context);
/* Fills in `schema` and `keys` from a ProcessContext message. False if that is malformed. */
bool otel_context_parse(const uint8_t *payload, size_t size, struct arena *arena, struct otel_context *context);

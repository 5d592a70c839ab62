/* Tells BPF the numbers that a process's OpenTelemetry records use for the keys of --tag. */
#pragma once

#include "loader/loader.h"

/* Both do nothing unless the trace needs those numbers. */

/* For a process that may have no such records. */
void otel_keys_look(const struct loader *loader, pid_t pid);
/* For one that BPF may have asked about. It gets an answer even if that is "unknown", so that it does not wait again.
 */
void otel_keys_answer(const struct loader *loader, pid_t pid);

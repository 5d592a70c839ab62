/* One-line messages on standard error. Control characters in them are escaped, as names come from traced files. */
#pragma once

#include <stdbool.h>

void log_set_verbose(bool verbose);
bool log_is_verbose(void);

/* The line as given. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* "COMMAND: warning: ...". A warning that was given already is not repeated. */
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* "COMMAND: ...", only with -v. */
void log_verbose(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Standard error can block. While this is set, the calling thread's lines are queued instead. */
void log_set_deferred(bool deferred);
bool log_has_deferred(void);
/* Prints the queued lines of all threads. A line that is not deferred does so too, first. */
void log_print_deferred(void);

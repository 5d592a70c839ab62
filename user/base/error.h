/*
 * A function that fails records why, once, where the cause is known, and returns a negative number (or NULL).
 * Its callers pass that on, and the command prints it:
 *
 *	sdttrace: no marker mysql:update_start in process 4121 (mysqld)
 *	  did you mean mysql:update__start?
 */
#pragma once

enum exit_status {
	STATUS_REFUSED = 1,   /* the kernel or the system said no */
	STATUS_BAD_INPUT = 2, /* a bad option, probe, expression or file */
};

/* Replaces this thread's error. Control characters in the text are escaped. */
void error_set(enum exit_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Adds an indented line to the error: the next step, or a detail. */
void error_hint(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define fail_input(...) (error_set(STATUS_BAD_INPUT, __VA_ARGS__), -1)
#define fail_system(...) (error_set(STATUS_REFUSED, __VA_ARGS__), -1)
/* Follows either of those: `fail_input(...); return fail_hint(...);`, or in one step with the two below. */
#define fail_hint(...) (error_hint(__VA_ARGS__), -1)
#define fail_input_hint(hint, ...) (error_set(STATUS_BAD_INPUT, __VA_ARGS__), fail_hint("%s", hint))
#define fail_system_hint(hint, ...) (error_set(STATUS_REFUSED, __VA_ARGS__), fail_hint("%s", hint))

/* Makes an earlier error_text() the error again. */
void error_restore(enum exit_status status, const char *text);

/* The message with its hints, without a final newline. */
const char *error_text(void);
enum exit_status error_status(void);
/* Prints the error on standard error, and returns its status. */
int error_report(void);

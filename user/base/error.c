#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static _Thread_local char message[8192];
static _Thread_local enum exit_status message_status = STATUS_REFUSED;

void error_set(enum exit_status status, const char *format, ...)
{
	char line[sizeof(message) / 2];
	va_list args;

	/* Formatted aside first, as an argument may be the old error. */
	va_start(args, format);
	text_vformat_printable(line, sizeof(line), format, args);
	va_end(args);
	snprintf(message, sizeof(message), "%s", line);
	message_status = status;
}

void error_hint(const char *format, ...)
{
	char line[sizeof(message) / 2];
	size_t used = strlen(message);
	va_list args;

	va_start(args, format);
	text_vformat_printable(line, sizeof(line), format, args);
	va_end(args);
	snprintf(message + used, sizeof(message) - used, "\n  %s", line);
}

void error_restore(enum exit_status status, const char *text)
{
	snprintf(message, sizeof(message), "%s", text);
	message_status = status;
}

const char *error_text(void)
{
	return message;
}

enum exit_status error_status(void)
{
	return message_status;
}

int error_report(void)
{
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
	return (int)message_status;
}

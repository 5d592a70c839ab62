#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"

#define LINE_SIZE 4096
#define MAX_REMEMBERED_WARNINGS 4096

static bool is_verbose;
static struct map warnings_given;

void log_set_verbose(bool verbose)
{
	is_verbose = verbose;
}

bool log_is_verbose(void)
{
	return is_verbose;
}

#define FORMAT_LINE(line, format)                                                                                      \
	do {                                                                                                           \
		va_list args;                                                                                          \
		va_start(args, format);                                                                                \
		text_vformat_printable(line, sizeof(line), format, args);                                              \
		va_end(args);                                                                                          \
	} while (0)

void log_line(const char *format, ...)
{
	char line[LINE_SIZE];

	FORMAT_LINE(line, format);
	fprintf(stderr, "%s\n", line);
}

void log_warning(const char *format, ...)
{
	char line[LINE_SIZE];

	FORMAT_LINE(line, format);
	if (map_get(&warnings_given, line, strlen(line)))
		return;
	if (warnings_given.count < MAX_REMEMBERED_WARNINGS)
		*map_slot(&warnings_given, line, strlen(line)) = &warnings_given;
	fprintf(stderr, "%s: warning: %s\n", program_invocation_short_name, line);
}

void log_verbose(const char *format, ...)
{
	char line[LINE_SIZE];

	if (!is_verbose)
		return;
	FORMAT_LINE(line, format);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}

#include "base/log.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/set.h"
#include "base/text.h"
#include "base/vec.h"

#define LINE_SIZE 4096
#define MAX_REMEMBERED_WARNINGS 4096
#define MAX_DEFERRED_LINES 4096

struct queue {
	struct arena arena;
	string_list lines;
	size_t dropped;
};

static bool is_verbose;
static _Thread_local bool is_deferred;
/* Guards the two below, and is never held across a write. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct set warnings_given;
static struct queue deferred_lines;

void log_set_verbose(bool verbose)
{
	is_verbose = verbose;
}

bool log_is_verbose(void)
{
	return is_verbose;
}

void log_set_deferred(bool deferred)
{
	is_deferred = deferred;
}

bool log_has_deferred(void)
{
	pthread_mutex_lock(&lock);
	bool has_any = deferred_lines.lines.count > 0;

	pthread_mutex_unlock(&lock);
	return has_any;
}

void log_print_deferred(void)
{
	pthread_mutex_lock(&lock);
	struct queue taken = deferred_lines;

	deferred_lines = (struct queue){ 0 };
	pthread_mutex_unlock(&lock);
	vec_each(line, &taken.lines)
		fputs(*line, stderr);
	if (taken.dropped)
		fprintf(stderr, "%s: warning: %zu more messages were dropped while the output was blocked\n",
			program_invocation_short_name, taken.dropped);
	arena_free(&taken.arena);
}

/* `kind` follows the command's name; with NULL, the line stands alone. */
static void emit(const char *kind, const char *line)
{
	const char *name = kind ? program_invocation_short_name : "";
	struct queue *queue = &deferred_lines;

	if (!is_deferred) {
		log_print_deferred();
		fprintf(stderr, "%s%s%s\n", name, kind ?: "", line);
		return;
	}
	pthread_mutex_lock(&lock);
	if (queue->lines.count < MAX_DEFERRED_LINES)
		vec_push(&queue->arena, &queue->lines, arena_printf(&queue->arena, "%s%s%s\n", name, kind ?: "", line));
	else
		queue->dropped++;
	pthread_mutex_unlock(&lock);
}

static bool is_new_warning(const char *line)
{
	pthread_mutex_lock(&lock);
	bool is_new = !set_has(&warnings_given, line, strlen(line));

	if (is_new && set_count(&warnings_given) < MAX_REMEMBERED_WARNINGS)
		set_add(&warnings_given, line, strlen(line));
	pthread_mutex_unlock(&lock);
	return is_new;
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
	emit(NULL, line);
}

void log_warning(const char *format, ...)
{
	char line[LINE_SIZE];

	FORMAT_LINE(line, format);
	if (is_new_warning(line))
		emit(": warning: ", line);
}

void log_verbose(const char *format, ...)
{
	char line[LINE_SIZE];

	if (!is_verbose)
		return;
	FORMAT_LINE(line, format);
	emit(": ", line);
}

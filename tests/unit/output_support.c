#include "output_support.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

static int captured_fd = -1;

static const char *contents_of(int fd)
{
	static char text[1 << 20];
	ssize_t size = pread(fd, text, sizeof(text), 0);

	assert_in_range(size, 0, sizeof(text) - 1);
	text[size] = '\0';
	return text;
}

struct output *capture_begin(const char *format)
{
	if (captured_fd >= 0)
		close(captured_fd);
	captured_fd = memfd_create("output", MFD_CLOEXEC);
	struct output *output = output_open(&(struct output_options){
		.format = format, .fd = captured_fd, .title = "demo", .start_unix_ns = 1500000000, .is_quiet = true });

	assert_non_null(output);
	return output;
}

const char *capture_end(struct output *output)
{
	assert_int_equal(output_close(output), 0);
	return contents_of(captured_fd);
}

const char *capture_table(const char *format, struct table *table)
{
	struct output *output = capture_begin(format);

	table_sort(table);
	assert_int_equal(output_table(output, table, NULL), 0);
	return capture_end(output);
}

const char *capture_profile(const char *format, const struct profile *profile)
{
	struct output *output = capture_begin(format);

	assert_int_equal(output_profile(output, profile, NULL), 0);
	return capture_end(output);
}

const char *capture_through(const char *const *argv)
{
	int printed = memfd_create("printed", MFD_CLOEXEC), status;
	posix_spawn_file_actions_t actions;
	pid_t child;

	lseek(captured_fd, 0, SEEK_SET);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, captured_fd, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, printed, STDOUT_FILENO);
	int failure = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	if (failure == ENOENT)
		skip();
	assert_int_equal(failure, 0);
	assert_int_equal(waitpid(child, &status, 0), child);
	const char *text = contents_of(printed);

	close(printed);
	if (status)
		fail_msg("%s failed: %s", argv[0], text);
	return text;
}

struct json_object *parse_json(const char *text)
{
	struct json_tokener *tokener = json_tokener_new();

	/* The strict mode of json-c 0.18 takes every byte above 127 for a control character. */
	json_tokener_set_flags(tokener,
			       (JSON_C_MINOR_VERSION == 18 ? 0 : JSON_TOKENER_STRICT) | JSON_TOKENER_VALIDATE_UTF8);
	struct json_object *object = json_tokener_parse_ex(tokener, text, (int)strlen(text));

	json_tokener_free(tokener);
	if (!object)
		fail_msg("not JSON: %s", text);
	return object;
}

void assert_has_text(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("no '%s' in:\n%s", part, text);
}

uint64_t next_seeded(uint64_t *seed)
{
	*seed ^= *seed << 13;
	*seed ^= *seed >> 7;
	*seed ^= *seed << 17;
	return *seed;
}

struct profile sample_profile(struct table **table)
{
	const struct frame top = { .function = "main", .file = "/bin/app" }, scan = { .function = "scan" };
	const struct frame copy = { .function = "copy_page", .file = "[kernel]", .is_kernel = true };
	const wide_int tick = 10 * NS_PER_MS;
	const struct row rows[] = {
		{ "cpu-clock", .keys = CELLS(TEXT("RUN"), STACK(scan, top)), .count = 20, .sum = 20 * tick },
		{ "cpu-clock", .keys = CELLS(TEXT("RUN"), STACK(copy, scan, top)), .count = 10, .sum = 10 * tick },
		{ "cpu-clock", .keys = CELLS(TEXT("PARSE"), STACK({ .function = "lex" }, top)), .count = 10,
		  .sum = 10 * tick },
		{ OFF_CPU_PROBE, .keys = CELLS(TEXT("RUN"), STACK({ .function = "nap" }, top)), .count = 4,
		  .sum = 200 * tick },
	};

	*table = table_new(
		&(struct table_shape){ 2, NAMES("state", "stack"), .sum = { "period", PROBEKIT_NANOSECONDS } });
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		table_add(*table, &rows[i]);
	return (struct profile){ .table = *table,
				 .event = "cpu-clock",
				 .is_clock = true,
				 .has_off_cpu = true,
				 .has_stack = true,
				 .sample_ns = (uint64_t)tick };
}

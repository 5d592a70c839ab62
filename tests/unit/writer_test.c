/* Failing, stuck and slow readers, on real pipes, terminals and devices. */
#include "output_support.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "output/format.h"

#define FLOOD 20000

static volatile sig_atomic_t stopping;

static void stop(int number)
{
	stopping = number;
}

static struct output *flood(const char *format, const char *path, int fd)
{
	struct output *output = output_open(&(struct output_options){ format, path, fd, &stopping, .is_quiet = true });

	assert_non_null(output);
	for (uint64_t i = 0; i < FLOOD; i++)
		output_event(output, &(struct event){ .time_ns = i, .probe = "app:hit", .comm = "app" });
	output_flush(output);
	return output;
}

/* By the count of drops that the summary is made from. Each test compares it with what its reader got. */
static uint64_t events_written(const struct output *output)
{
	return FLOOD - output->writer.events_dropped;
}

static void a_full_disk_is_a_sticky_error(void **state)
{
	(void)state;
	struct output *output = flood("json", "/dev/full", -1);

	assert_int_equal(events_written(output), 0);
	assert_false(output_reader_left(output));
	assert_int_equal(output_close(output), -1);
	assert_has_text(error_text(), "/dev/full: No space left");
}

static void a_closed_pipe_is_told_apart(void **state)
{
	(void)state;
	int ends[2];

	signal(SIGPIPE, SIG_IGN);
	assert_int_equal(pipe(ends), 0);
	close(ends[0]);
	struct output *output = flood("text", NULL, ends[1]);

	assert_int_equal(events_written(output), 0);
	assert_true(output_reader_left(output));
	assert_int_equal(output_close(output), -1);
	close(ends[1]);
}

static void a_signal_frees_us_from_a_stuck_reader_with_whole_lines(void **state)
{
	(void)state;
	int ends[2];
	uint64_t lines = 0;
	char last = 0;

	stopping = 0;
	assert_int_equal(pipe(ends), 0);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = stop }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL);
	struct output *output = flood("json", NULL, ends[1]);
	uint64_t written = events_written(output);

	assert_in_range(written, 1, FLOOD - 1);
	assert_int_equal(output_summary(output, &(struct summary){ .events = FLOOD }), -1);
	assert_has_text(error_text(), "its reader is taking nothing");
	output_close(output);
	assert_false(fcntl(ends[1], F_GETFL) & O_NONBLOCK);
	close(ends[1]);
	while (read(ends[0], &last, 1) == 1)
		lines += last == '\n';
	assert_int_equal(lines, written);
	assert_int_equal(last, '\n');
	close(ends[0]);
}

static void a_stuck_terminal_does_not_hold_us(void **state)
{
	(void)state;
	int master = posix_openpt(O_RDWR | O_NOCTTY);

	if (master < 0 || unlockpt(master) < 0)
		skip();
	int terminal = open(ptsname(master), O_WRONLY | O_NOCTTY);

	stopping = 1;
	struct output *output = flood("text", NULL, terminal);
	uint64_t written = events_written(output), lines = 0;

	assert_in_range(written, 1, FLOOD - 1);
	assert_false(fcntl(terminal, F_GETFL) & O_NONBLOCK);
	output_close(output);
	close(terminal);
	for (char byte; read(master, &byte, 1) == 1;)
		lines += byte == '\n';
	assert_int_equal(lines, written);
	close(master);
}

/* Succeeds if what arrives is one valid trace whose summary counts just the events in it. */
static bool read_trace_slowly(int fd)
{
	static char text[FLOOD * 128];
	size_t used = 0;

	for (ssize_t size; (size = read(fd, text + used, 4096)) > 0; used += (size_t)size)
		usleep(10000);
	struct json_object *trace = json_tokener_parse(text), *summary = json_object_object_get(trace, "metadata");
	size_t names = 2, events = json_object_array_length(json_object_object_get(trace, "traceEvents")) - names;

	return events < FLOOD && json_object_get_uint64(json_object_object_get(summary, "events")) == events &&
	       json_object_get_uint64(json_object_object_get(summary, "lost")) == FLOOD - events + 7;
}

static void a_slow_reader_loses_the_backlog_but_gets_an_exact_summary(void **state)
{
	(void)state;
	int ends[2], status;

	assert_int_equal(pipe(ends), 0);
	pid_t reader = fork();

	if (reader == 0) {
		close(ends[1]);
		_exit(!read_trace_slowly(ends[0]));
	}
	close(ends[0]);
	stopping = 1;
	struct output *output = flood("perfetto", NULL, ends[1]);

	assert_int_equal(output_summary(output, &(struct summary){ .events = FLOOD, .lost = 7 }), 0);
	assert_int_equal(output_close(output), 0);
	close(ends[1]);
	assert_int_equal(waitpid(reader, &status, 0), reader);
	assert_int_equal(status, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_disk_is_a_sticky_error),
		cmocka_unit_test(a_closed_pipe_is_told_apart),
		cmocka_unit_test(a_signal_frees_us_from_a_stuck_reader_with_whole_lines),
		cmocka_unit_test(a_stuck_terminal_does_not_hold_us),
		cmocka_unit_test(a_slow_reader_loses_the_backlog_but_gets_an_exact_summary),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

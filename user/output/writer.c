/*
 * O_NONBLOCK belongs to everyone who shares a descriptor, so it cannot be set on standard output. Instead, where a
 * reader could hold us up, we poll and then write no more than is sure to fit: PIPE_BUF bytes, or a whole pipeful if
 * the pipe is empty. Each piece ends at a line's end, so giving up leaves no half line. A terminal promises no amount
 * of room, so it is opened again, privately and non-blocking.
 *
 * Once the command is stopping, a slow reader loses the backlog of events, which are counted, but still gets the
 * report. One that takes nothing at all is given up on.
 */
#include "output/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"

#define POLL_MS 50
#define SHED_AFTER_NS (400 * NS_PER_MS)
#define GIVE_UP_AFTER_NS (1000 * NS_PER_MS)

static void reopen_terminal(struct writer *writer)
{
	unsigned number;

	/* Opening a pseudo-terminal's master again would make a new one. */
	if (ioctl(writer->fd, TIOCGPTN, &number) == 0)
		return;
	char *path = xasprintf("/proc/self/fd/%d", writer->fd);
	int fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	free(path);
	if (fd < 0)
		return;
	if (writer->owns_fd)
		close(writer->fd);
	writer->fd = fd;
	writer->owns_fd = true;
}

int writer_open(struct writer *writer, const char *path, int fd, const volatile sig_atomic_t *stopping)
{
	struct stat status;

	if (path && output_file_open(&writer->file, path))
		return -1;
	writer->fd = path ? writer->file.fd : fd;
	writer->owns_fd = path != NULL;
	writer->name = xstrdup(path ?: fd == STDOUT_FILENO ? "standard output" : "the output");
	writer->stopping = stopping;
	writer->is_terminal = isatty(writer->fd);
	writer->can_block = writer->is_terminal ||
			    (fstat(writer->fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)));
	int pipe_size = fcntl(writer->fd, F_GETPIPE_SZ);

	writer->pipe_size = pipe_size > 0 ? (size_t)pipe_size : 0;
	if (writer->is_terminal)
		reopen_terminal(writer);
	return 0;
}

static void change_file(struct writer *writer, int (*change)(struct output_file *))
{
	if (!writer->file.is_untouched || writer->failure)
		return;
	writer->failure = change(&writer->file);
	writer->fd = writer->file.fd;
}

void writer_create(struct writer *writer)
{
	change_file(writer, output_file_create);
}

void writer_begin(struct writer *writer)
{
	change_file(writer, output_file_begin);
}

bool writer_is_untouched(const struct writer *writer)
{
	return writer->file.is_untouched && !writer->pending_count;
}

int writer_status(const struct writer *writer)
{
	if (!writer->failure)
		return 0;
	if (writer->failure == ETIMEDOUT)
		return fail_system_hint("write to a file with -o FILE, or use a faster reader",
					"gave up on %s: its reader is taking nothing", writer->name);
	error_set(STATUS_REFUSED, "cannot write to %s: %s", writer->name, strerror(writer->failure));
	if (writer->failure == ENOSPC || writer->failure == EDQUOT || writer->failure == EFBIG)
		error_hint("the results are incomplete; free some space, or write elsewhere with -o FILE");
	return -1;
}

static bool is_stopping(const struct writer *writer)
{
	return writer->stopping && *writer->stopping;
}

/* After `2>&1`, the message that we gave up would wait for the very reader that we gave up on. */
static void silence_shared_stderr(const struct writer *writer)
{
	struct stat ours, errors;

	if (fstat(writer->fd, &ours) < 0 || fstat(STDERR_FILENO, &errors) < 0 || ours.st_dev != errors.st_dev ||
	    ours.st_ino != errors.st_ino)
		return;
	int null = open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (null >= 0) {
		dup2(null, STDERR_FILENO);
		close(null);
	}
}

/* Waits for a short while at most. An error counts as room, as the write will then name it. */
static bool await_room(struct writer *writer)
{
	struct pollfd watched = { .fd = writer->fd, .events = POLLOUT };
	uint64_t start_ns = monotonic_ns();
	bool has_room = poll(&watched, 1, POLL_MS) > 0;

	if (!is_stopping(writer))
		return has_room;
	uint64_t waited_ns = monotonic_ns() - start_ns;

	writer->waited_ns += waited_ns;
	writer->stalled_ns += waited_ns;
	writer->is_shedding = writer->waited_ns > SHED_AFTER_NS;
	if (!has_room && writer->stalled_ns > GIVE_UP_AFTER_NS) {
		writer->failure = ETIMEDOUT;
		silence_shared_stderr(writer);
	}
	return has_room;
}

static size_t size_that_fits(const struct writer *writer, const char *data, size_t size)
{
	size_t room = PIPE_BUF;
	int unread;

	if (size > room && writer->pipe_size && ioctl(writer->fd, FIONREAD, &unread) == 0 && unread == 0)
		room = writer->pipe_size;
	if (size <= room)
		return size;
	const char *line_end = memrchr(data, '\n', room);

	return line_end ? (size_t)(line_end - data) + 1 : room;
}

/* Returns how many bytes were taken, which may be none. */
static size_t write_some(struct writer *writer, const char *data, size_t size)
{
	if (writer->can_block && !await_room(writer))
		return 0;
	ssize_t taken = write(writer->fd, data, writer->can_block ? size_that_fits(writer, data, size) : size);

	if (taken > 0) {
		writer->stalled_ns = 0;
		return (size_t)taken;
	}
	if (taken < 0 && errno == EAGAIN)
		writer->can_block = true;
	else if (taken == 0 || errno != EINTR)
		writer->failure = taken ? errno : EIO;
	return 0;
}

/* Cuts the events of which nothing was written yet out of the buffer. */
static void shed_events(struct writer *writer, size_t written)
{
	size_t first = writer->pending_count;

	while (first && writer->pending[first - 1].start >= written)
		first--;
	if (first == writer->pending_count)
		return;
	size_t kept = writer->pending[first].start;

	for (size_t i = first; i < writer->pending_count; i++) {
		size_t end = writer->pending[i].end;
		size_t next = i + 1 < writer->pending_count ? writer->pending[i + 1].start : writer->buffer.used;

		memmove(writer->buffer.data + kept, writer->buffer.data + end, next - end);
		kept += next - end;
	}
	writer->buffer.used = kept;
	writer->events_dropped += writer->pending_count - first;
	writer->pending_count = first;
}

void writer_flush(struct writer *writer)
{
	size_t written = 0;

	writer_begin(writer);
	while (!writer->failure) {
		if (writer->is_shedding)
			shed_events(writer, written);
		if (written == writer->buffer.used)
			break;
		written += write_some(writer, writer->buffer.data + written, writer->buffer.used - written);
	}
	for (; writer->pending_count && writer->pending[writer->pending_count - 1].end > written;
	     writer->pending_count--)
		writer->events_dropped++;
	writer->pending_count = 0;
	writer->buffer.used = 0;
}

void writer_flush_if_full(struct writer *writer)
{
	if (writer->buffer.used >= WRITER_FLUSH_BYTES || writer->pending_count == WRITER_MAX_PENDING)
		writer_flush(writer);
}

void writer_end_event(struct writer *writer, size_t start)
{
	writer->pending[writer->pending_count].start = start;
	writer->pending[writer->pending_count++].end = writer->buffer.used;
	writer_flush_if_full(writer);
}

int writer_close(struct writer *writer)
{
	if (!writer_is_untouched(writer))
		writer_flush(writer);
	output_file_release(&writer->file);
	/* A network file system may keep its errors until now. */
	if (writer->owns_fd && writer->fd >= 0 && close(writer->fd) < 0 && errno != EINTR && !writer->failure)
		writer->failure = errno;
	int result = writer_status(writer);

	buffer_free(&writer->buffer);
	free(writer->name);
	return result;
}

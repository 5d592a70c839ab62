/* Moves a buffer to a descriptor without ever being stuck behind its reader, and counts the events that it drops. */
#pragma once

#include <signal.h>

#include "output/buffer.h"
#include "output/output_file.h"

#define WRITER_FLUSH_BYTES ((size_t)64 * 1024)
#define WRITER_MAX_PENDING 2048

struct writer {
	struct buffer buffer;
	uint64_t events_dropped;
	int failure; /* the errno that ended writing, or 0 */
	bool is_terminal;

	struct output_file file; /* zeroed if there is no path */
	int fd;
	bool owns_fd, can_block, is_shedding;
	size_t pipe_size;
	char *name;
	const volatile sig_atomic_t *stopping;
	uint64_t waited_ns, stalled_ns; /* since stopping: in all, and since the reader last took something */
	struct {
		size_t start, end;
	} pending[WRITER_MAX_PENDING];
	size_t pending_count;
};

/* Fills a zeroed writer. With a `path`, `fd` is unused. */
int writer_open(struct writer *writer, const char *path, int fd, const volatile sig_atomic_t *stopping);
/* These do to a path what output_file_create() and output_file_begin() do. Any flush implies the second. */
void writer_create(struct writer *writer);
void writer_begin(struct writer *writer);
/* Whether the path is as it was found, with no event waiting for it. Closing then leaves it so. */
bool writer_is_untouched(const struct writer *writer);
int writer_close(struct writer *writer);

/* The bytes from `start` on are one event, without which the rest must still make sense. Flushes when it is time. */
void writer_end_event(struct writer *writer, size_t start);
/* Call it between lines, to keep the buffer small. */
void writer_flush_if_full(struct writer *writer);
void writer_flush(struct writer *writer);
/* 0, or -1 with the error set once a write has failed. All that is given after that is dropped. */
int writer_status(const struct writer *writer);

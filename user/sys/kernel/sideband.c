/*
 * The kernel writes these records (perf_event_mmap(), perf_event_comm(), perf_event_task()) to the ring of the CPU on
 * which the event happened. Each ring is in time order, and a drain merges them. It leaves out the records that are
 * newer than its own start, because an earlier one that they depend on may not have been in another ring when that was
 * looked at. So a child's exec is never delivered before its fork.
 */
#include "sys/kernel/sideband.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "sys/kernel/perf.h"

/* Room for the records of some 200 short-lived processes on each CPU. */
#define RING_SIZE ((size_t)128 * 1024)

/* As linux/perf_event.h describes them in comments. Each ends with a time stamp. */
struct raw_record {
	struct perf_event_header header;
	union {
		struct {
			uint32_t pid, parent;
		} task;
		struct {
			uint64_t id, count;
		} lost;
		struct {
			uint32_t pid, tid;
			uint64_t start, size, offset;
			uint32_t major, minor;
			uint64_t inode, generation;
			uint32_t protection, flags;
			char path[PATH_MAX + sizeof(uint64_t)];
		} map;
	};
};

struct ring {
	int fd;
	struct perf_event_mmap_page *control;
	uint64_t head, tail;
	bool was_full;
	struct perf_event_header next; /* of the record at the tail */
	uint64_t next_ns;
	uint64_t accounted_ns; /* each record up to this time was delivered, or its loss reported */
};

struct sideband {
	struct sideband_listener listener;
	int epoll;
	size_t mapped_size;
	struct ring *rings, **waiting;
	size_t ring_count;
	uint64_t lost_since_ns; /* UINT64_MAX if this drain has met no loss */
};

/* 0 or -errno. */
static int open_ring(struct sideband *sideband, int cpu)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = 1,
	};
	int fd = perf_open_on_cpu(&attributes, cpu);

	if (fd < 0)
		return fd;
	void *control = mmap(NULL, sideband->mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (control == MAP_FAILED) {
		int cause = errno;
		close(fd);
		return -cause;
	}
	sideband->rings[sideband->ring_count++] =
		(struct ring){ .fd = fd, .control = control, .accounted_ns = monotonic_ns() };
	return epoll_ctl(sideband->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN }) ? -errno : 0;
}

struct sideband *sideband_open(const struct sideband_listener *listener)
{
	struct sideband *sideband = xcalloc(1, sizeof(*sideband));
	int limit = perf_cpu_limit();

	sideband->listener = *listener;
	sideband->mapped_size = (size_t)getpagesize() + RING_SIZE;
	sideband->rings = xcalloc((size_t)limit, sizeof(struct ring));
	sideband->waiting = xcalloc((size_t)limit, sizeof(struct ring *));
	sideband->epoll = epoll_create1(EPOLL_CLOEXEC);
	for (int cpu = 0; cpu < limit; cpu++) {
		int result = sideband->epoll < 0 ? -errno : open_ring(sideband, cpu);
		if (result < 0 && result != -ENODEV) {
			error_set(STATUS_REFUSED, "cannot follow the files that processes map: %s", strerror(-result));
			sideband_close(sideband);
			return NULL;
		}
	}
	return sideband;
}

void sideband_close(struct sideband *sideband)
{
	if (!sideband)
		return;
	for (size_t i = 0; i < sideband->ring_count; i++) {
		munmap(sideband->rings[i].control, sideband->mapped_size);
		close(sideband->rings[i].fd);
	}
	if (sideband->epoll >= 0)
		close(sideband->epoll);
	free(sideband->rings);
	free(sideband->waiting);
	free(sideband);
}

int sideband_descriptor(const struct sideband *sideband)
{
	return sideband->epoll;
}

static void copy_out(const struct ring *ring, uint64_t position, void *out, size_t size)
{
	const char *data = (const char *)ring->control + ring->control->data_offset;
	size_t start = position % RING_SIZE;
	size_t before_wrap = size < RING_SIZE - start ? size : RING_SIZE - start;

	memcpy(out, data + start, before_wrap);
	memcpy((char *)out + before_wrap, data, size - before_wrap);
}

/* Whether the ring has a record from no later than `limit_ns`. */
static bool peek(struct ring *ring, uint64_t limit_ns)
{
	if (ring->tail == ring->head)
		return false;
	copy_out(ring, ring->tail, &ring->next, sizeof(ring->next));
	copy_out(ring, ring->tail + ring->next.size - sizeof(ring->next_ns), &ring->next_ns, sizeof(ring->next_ns));
	return ring->next_ns <= limit_ns;
}

static struct mapping read_mapping(const struct ring *ring, struct raw_record *raw)
{
	copy_out(ring, ring->tail, raw, ring->next.size < sizeof(*raw) ? ring->next.size : sizeof(*raw));
	raw->map.path[PATH_MAX] = '\0';
	bool is_deleted = path_strip_deleted(raw->map.path);
	return (struct mapping){
		.start = raw->map.start,
		.end = raw->map.start + raw->map.size,
		.offset = raw->map.inode ? raw->map.offset : 0,
		.id = { makedev(raw->map.major, raw->map.minor), raw->map.inode },
		.path = strcmp(raw->map.path, "//anon") == 0 ? "" : raw->map.path,
		.is_code = true,
		.is_deleted = is_deleted,
	};
}

static void note_loss(struct sideband *sideband, const struct ring *ring)
{
	if (ring->accounted_ns < sideband->lost_since_ns)
		sideband->lost_since_ns = ring->accounted_ns;
}

static void deliver(struct sideband *sideband, const struct ring *ring)
{
	const struct sideband_listener *listener = &sideband->listener;
	struct sideband_record record = { .time_ns = ring->next_ns };
	struct raw_record raw;

	copy_out(ring, ring->tail, &raw, sizeof(raw.header) + sizeof(raw.lost));
	record.pid = (pid_t)raw.task.pid;
	if (raw.header.type == PERF_RECORD_MMAP2) {
		record.kind = SIDEBAND_MAP;
	} else if (raw.header.type == PERF_RECORD_COMM && raw.header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		record.kind = SIDEBAND_EXEC;
	} else if (raw.header.type == PERF_RECORD_FORK && raw.task.pid != raw.task.parent) {
		record.kind = SIDEBAND_FORK;
		record.parent = (pid_t)raw.task.parent;
	} else if (raw.header.type == PERF_RECORD_EXIT) {
		record.kind = SIDEBAND_EXIT;
	} else {
		if (raw.header.type == PERF_RECORD_LOST)
			note_loss(sideband, ring);
		return;
	}
	/* A process outside our pid namespace comes as 0. */
	if (record.pid <= 0)
		return;
	if (!(record.parent > 0 && listener->wants(listener->context, record.parent)) &&
	    !listener->wants(listener->context, record.pid))
		return;
	if (record.kind == SIDEBAND_MAP)
		record.mapping = read_mapping(ring, &raw);
	listener->receive(listener->context, &record);
}

bool sideband_drain(struct sideband *sideband, uint64_t *lost_since_ns)
{
	uint64_t limit_ns = monotonic_ns();
	struct ring **waiting = sideband->waiting;
	size_t count = 0;

	sideband->lost_since_ns = UINT64_MAX;
	array_each(ring, sideband->rings, sideband->ring_count) {
		ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
		ring->was_full = ring->head - ring->tail > RING_SIZE - sizeof(struct raw_record);
		if (peek(ring, limit_ns))
			waiting[count++] = ring;
	}
	while (count) {
		size_t first = 0;
		for (size_t i = 1; i < count; i++)
			if (waiting[i]->next_ns < waiting[first]->next_ns)
				first = i;
		struct ring *ring = waiting[first];
		deliver(sideband, ring);
		ring->accounted_ns = ring->next_ns;
		ring->tail += ring->next.size;
		__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
		if (!peek(ring, limit_ns))
			waiting[first] = waiting[--count];
	}
	/* The kernel reports a loss only with the next record that fits, which may never come. */
	array_each(ring, sideband->rings, sideband->ring_count) {
		if (ring->was_full) {
			note_loss(sideband, ring);
			ring->accounted_ns = limit_ns;
		}
	}
	*lost_since_ns = sideband->lost_since_ns;
	return sideband->lost_since_ns == UINT64_MAX;
}

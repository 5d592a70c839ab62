#include "loader/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"

/* Each write of the reader's position takes its cache line from the CPUs that are being traced. */
#define RECORDS_PER_RELEASE 64
/* The kernel counts what we map of a ring as our memory, so we map a part at a time. */
#define WINDOW_SIZE (1UL << 20)
/* The map's pages are the reader's position, the writers', and then the data twice over, so that no record wraps. */
#define FIRST_DATA_PAGE 2

struct ring {
	unsigned long *consumed;
	const unsigned long *produced;
	const char *window;
	size_t size, page_size, window_start, window_size;
	int map, waker;
};

static const char *map_window(const struct ring *ring)
{
	return mmap(NULL, ring->window_size, PROT_READ, MAP_SHARED, ring->map,
		    (off_t)(FIRST_DATA_PAGE * ring->page_size + ring->window_start));
}

struct ring *ring_open(int map, size_t size)
{
	struct ring *ring = xcalloc(1, sizeof(*ring));
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };

	ring->map = map;
	ring->size = size;
	ring->page_size = (size_t)getpagesize();
	ring->window_size = MAX(MIN(size / 8, WINDOW_SIZE), ring->page_size);
	ring->consumed = mmap(NULL, ring->page_size, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
	ring->produced = mmap(NULL, ring->page_size, PROT_READ, MAP_SHARED, map, (off_t)ring->page_size);
	ring->window = map_window(ring);
	ring->waker = epoll_create1(EPOLL_CLOEXEC);
	if (ring->consumed == MAP_FAILED || ring->produced == MAP_FAILED || ring->window == MAP_FAILED ||
	    ring->waker < 0 || epoll_ctl(ring->waker, EPOLL_CTL_ADD, map, &wanted)) {
		error_set(STATUS_REFUSED, "cannot read the ring buffer: %s", strerror(errno));
		error_hint(errno == EMFILE ? "raise the limit with ulimit -n" : "lower --buffer");
		ring_close(ring);
		return NULL;
	}
	return ring;
}

void ring_close(struct ring *ring)
{
	if (!ring)
		return;
	if (ring->consumed != MAP_FAILED)
		munmap(ring->consumed, ring->page_size);
	if (ring->produced != MAP_FAILED)
		munmap((void *)ring->produced, ring->page_size);
	if (ring->window != MAP_FAILED)
		munmap((void *)ring->window, ring->window_size);
	if (ring->waker >= 0)
		close(ring->waker);
	free(ring);
}

int ring_descriptor(const struct ring *ring)
{
	return ring->waker;
}

/* It may move the window, which makes every pointer that it gave before invalid. */
static const void *bytes_at(struct ring *ring, unsigned long position, size_t size)
{
	size_t offset = position & (ring->size - 1);

	if (offset < ring->window_start || offset + size > ring->window_start + ring->window_size) {
		ring->window_start = offset - offset % ring->page_size;
		munmap((void *)ring->window, ring->window_size);
		ring->window_size =
			MAX(ring->window_size, roundup(offset + size - ring->window_start, ring->page_size));
		ring->window = map_window(ring);
		if (ring->window == MAP_FAILED) {
			error_set(STATUS_REFUSED, "cannot read the ring buffer: %s", strerror(errno));
			/* As when any other allocation fails: the kernel then detaches every probe. */
			exit(error_report());
		}
	}
	return ring->window + (offset - ring->window_start);
}

size_t ring_read(struct ring *ring, size_t limit, ring_receiver *receive, void *context)
{
	struct epoll_event wake_up;
	size_t count = 0;

	epoll_wait(ring->waker, &wake_up, 1, 0);
	unsigned long position = *ring->consumed, end = __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);

	while (position < end && count < limit) {
		uint32_t header = __atomic_load_n((const uint32_t *)bytes_at(ring, position, BPF_RINGBUF_HDR_SZ),
						  __ATOMIC_ACQUIRE);
		size_t size = header & ~(BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT);

		if (header & BPF_RINGBUF_BUSY_BIT)
			break;
		if (!(header & BPF_RINGBUF_DISCARD_BIT))
			receive(context, bytes_at(ring, position + BPF_RINGBUF_HDR_SZ, size), size);
		position += roundup(BPF_RINGBUF_HDR_SZ + size, sizeof(uint64_t));
		if (++count % RECORDS_PER_RELEASE == 0 || size > ring->page_size)
			__atomic_store_n(ring->consumed, position, __ATOMIC_RELEASE);
	}
	__atomic_store_n(ring->consumed, position, __ATOMIC_RELEASE);
	return count;
}

bool ring_has_more(const struct ring *ring)
{
	return *ring->consumed != __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);
}

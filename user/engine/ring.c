#include "engine/ring.h"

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

struct ring {
	unsigned long *consumed;
	const unsigned long *produced;
	const char *data;
	size_t size, page_size;
	char *joined; /* a record that wraps round the end */
	int waker;
};

struct ring *ring_open(int map, size_t size)
{
	struct ring *ring = xcalloc(1, sizeof(*ring));
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };

	ring->size = size;
	ring->page_size = (size_t)getpagesize();
	ring->consumed = mmap(NULL, ring->page_size, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
	ring->produced = mmap(NULL, ring->page_size + size, PROT_READ, MAP_SHARED, map, (off_t)ring->page_size);
	ring->waker = epoll_create1(EPOLL_CLOEXEC);
	if (ring->consumed == MAP_FAILED || ring->produced == MAP_FAILED || ring->waker < 0 ||
	    epoll_ctl(ring->waker, EPOLL_CTL_ADD, map, &wanted)) {
		error_set(STATUS_REFUSED, "cannot read the ring buffer: %s", strerror(errno));
		error_hint(errno == EMFILE ? "raise the limit with ulimit -n" : "lower --buffer");
		ring_close(ring);
		return NULL;
	}
	ring->data = (const char *)ring->produced + ring->page_size;
	return ring;
}

void ring_close(struct ring *ring)
{
	if (!ring)
		return;
	if (ring->consumed != MAP_FAILED)
		munmap(ring->consumed, ring->page_size);
	if (ring->produced != MAP_FAILED)
		munmap((void *)ring->produced, ring->page_size + ring->size);
	if (ring->waker >= 0)
		close(ring->waker);
	free(ring->joined);
	free(ring);
}

int ring_descriptor(const struct ring *ring)
{
	return ring->waker;
}

static const char *record_at(struct ring *ring, unsigned long position, size_t size)
{
	size_t offset = position & (ring->size - 1), before_end = ring->size - offset;

	if (size <= before_end)
		return ring->data + offset;
	ring->joined = xreallocarray(ring->joined, size, 1);
	memcpy(ring->joined, ring->data + offset, before_end);
	memcpy(ring->joined + before_end, ring->data, size - before_end);
	return ring->joined;
}

size_t ring_read(struct ring *ring, size_t limit, ring_receiver *receive, void *context)
{
	struct epoll_event wake_up;
	size_t count = 0;

	epoll_wait(ring->waker, &wake_up, 1, 0);
	unsigned long position = *ring->consumed, end = __atomic_load_n(ring->produced, __ATOMIC_ACQUIRE);

	while (position < end && count < limit) {
		uint32_t header = __atomic_load_n((const uint32_t *)(ring->data + (position & (ring->size - 1))),
						  __ATOMIC_ACQUIRE);
		size_t size = header & ~(BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT);

		if (header & BPF_RINGBUF_BUSY_BIT)
			break;
		if (!(header & BPF_RINGBUF_DISCARD_BIT))
			receive(context, record_at(ring, position + BPF_RINGBUF_HDR_SZ, size), size);
		position += roundup(BPF_RINGBUF_HDR_SZ + size, sizeof(uint64_t));
		if (++count % RECORDS_PER_RELEASE == 0 || size > ring->page_size)
			__atomic_store_n(ring->consumed, position, __ATOMIC_RELEASE);
	}
	__atomic_store_n(ring->consumed, position, __ATOMIC_RELEASE);
	return count;
}

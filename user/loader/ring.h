/*
 * Reads a BPF ring buffer through a small window that moves. libbpf's reader maps the whole ring twice, and does not
 * return for as long as records keep coming.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct ring;

/* The record lasts only for the call. */
typedef void ring_receiver(void *context, const void *record, size_t size);

/* NULL, with an error. */
struct ring *ring_open(int map, size_t size);
/* Takes NULL too. */
void ring_close(struct ring *ring);
/* An epoll descriptor that is readable once BPF has asked for a wake-up, and not merely while records wait. */
int ring_descriptor(const struct ring *ring);
/* Delivers up to `limit` records, and gives how many. */
size_t ring_read(struct ring *ring, size_t limit, ring_receiver *receive, void *context);
/* Whether records are unread. BPF may still be writing the next, which holds up the rest. */
bool ring_has_more(const struct ring *ring);

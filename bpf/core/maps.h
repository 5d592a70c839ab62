/*
 * The settings and maps that all programs share. The loader sizes each map from the plan; unused ones keep one entry.
 */
#pragma once

#include <linux/bpf.h>
#include <linux/errno.h>
#include <stdbool.h>

#include "kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "records.h"

/*
 * The verifier checks a global function once, and a static or inlined one once for each path that reaches it. In return
 * a global function must test its pointers for NULL. It must also return at once if the settings leave it unused, as
 * older kernels check it even if nothing calls it, against maps that were not sized for it.
 *
 * Calls nest at most eight deep, with 512 bytes of stack in all. `make lint-bpf` shows what is left.
 */
#define GLOBAL __noinline

const volatile struct pk_settings settings = { 0 };
struct pk_control control = { 0 };

#define MAP(name, map_type, key_bytes, value_bytes, flags)                                                             \
	struct {                                                                                                       \
		__uint(type, BPF_MAP_TYPE_##map_type);                                                                 \
		__uint(max_entries, 1);                                                                                \
		__uint(key_size, key_bytes);                                                                           \
		__uint(value_size, value_bytes);                                                                       \
		__uint(map_flags, flags);                                                                              \
	} name SEC(".maps")
#define ARRAY(name, value) MAP(name, ARRAY, sizeof(__u32), sizeof(value), 0)
#define HASH(name, key, value) MAP(name, HASH, sizeof(key), sizeof(value), 0)
#define RING(name)                                                                                                     \
	struct {                                                                                                       \
		__uint(type, BPF_MAP_TYPE_RINGBUF);                                                                    \
		__uint(max_entries, PK_PAGE_SIZE);                                                                     \
	} name SEC(".maps")

/* The plan. */
ARRAY(sites, struct pk_site);
ARRAY(fetches, struct pk_fetch);
ARRAY(tests, struct pk_test);
ARRAY(tokens, struct pk_token);
ARRAY(parts, struct pk_part);
ARRAY(images, struct pk_image);
ARRAY(syscalls, struct pk_syscall);
HASH(labels, struct pk_label_key, char[PK_LABEL_SIZE]);
MAP(scope, ARRAY, sizeof(__u32), sizeof(struct pk_scope_bits), BPF_F_MMAPABLE);

/* The results. */
ARRAY(meta, struct probekit_meta_head);
HASH(totals, struct probekit_key_head, struct probekit_total);
HASH(buckets, struct probekit_bucket_key, __u64);
HASH(extremes, struct pk_extremes_key, struct pk_extremes);
MAP(stacks, HASH, sizeof(__u64), sizeof(struct pk_walked_stack), BPF_F_NO_PREALLOC);
RING(events);
RING(control_events);

static __always_inline void *element(void *array, __u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}

#define COUNT(counter)                                                                                                 \
	do {                                                                                                           \
		struct probekit_meta_head *head = element(&meta, 0);                                                   \
		if (head)                                                                                              \
			__sync_fetch_and_add(&head->counters.counter, 1);                                              \
	} while (0)

/* Keeps the compiler from testing one copy of a number and using another, which the verifier could not follow. */
static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
	barrier_var(value);
	if (value > limit)
		value = limit;
	barrier_var(value);
	return value;
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 32;
}

static __always_inline bool send_control_event(struct pk_control_event message)
{
	if (bpf_ringbuf_output(&control_events, &message, sizeof(message), BPF_RB_FORCE_WAKEUP) == 0)
		return true;
	__sync_fetch_and_add(&control.control_events_lost, 1);
	return false;
}

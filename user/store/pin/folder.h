/*
 * A trace's folder on a BPF file system. The name of each pin matches the name or the id of its object in the kernel,
 * so what a tracer left when it was killed can be told from what others have put in the folder.
 */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

enum pin_kind {
	/* The public maps: pinned as NAME, and known to the kernel as pk_NAME. */
	PIN_META,
	PIN_TOTALS,
	PIN_BUCKETS,
	PIN_STACKS,
	PIN_PYTHON, /* the records of Python frames: see include/python_stack.h */
	/* What a detached trace runs on: pinned as pk_NAME_ID, with the kernel's id of the object. */
	PIN_LINK,
	PIN_KPROBE,  /* a link that counts its misses */
	PIN_MISSES,  /* the program that reads those on older kernels */
	PIN_PROGRAM, /* pinned only for its count of misses */
	PIN_WAITS,   /* the map of the threads that are off the CPU */
	PIN_FLUSH,   /* the program that adds their time so far */
	PIN_SPANS,   /* the map of open spans, with --unfinished */
	PIN_SWEEP,   /* the program that gives the row of one */
	PIN_PEEKED,  /* the map that it puts the row in */
	PIN_KINDS,
};

#define PIN_MAPS PIN_LINK

struct pin_folder {
	const char *path; /* as it was typed */
	int fd;
};

struct pin_entry {
	enum pin_kind kind; /* by its name alone; PIN_KINDS for a name that is none of ours */
	const char *name;
	bool is_folder;
};

typedef VEC(struct pin_entry) pin_entry_list;

/* The path within its file system, which names the trace. */
const char *pin_path_title(const char *path, struct arena *arena);

/* Makes the folder, or takes an empty one, and marks it as having a tracer until it is closed. */
int pin_folder_claim(struct pin_folder *folder, const char *path, bool is_shared);
int pin_folder_open(struct pin_folder *folder, const char *path);
void pin_folder_close(struct pin_folder *folder);
bool pin_folder_has_tracer(const struct pin_folder *folder);
int pin_folder_list(const struct pin_folder *folder, struct arena *arena, pin_entry_list *entries);

/* "meta" */
const char *pin_kind_name(enum pin_kind kind);
/* "pk_meta" */
const char *pin_map_kernel_name(enum pin_kind kind);
int pin_folder_add(const struct pin_folder *folder, enum pin_kind kind, int object, bool is_shared);
/* A descriptor, which is read-only for a public map; or -errno, and -EMEDIUMTYPE if the object is not ours. */
int pin_folder_get(const struct pin_folder *folder, struct pin_entry entry);
/* The same without the check of pin_folder_get(), and with any flags of BPF_OBJ_GET. */
int pin_folder_get_any(const struct pin_folder *folder, const char *name, uint32_t flags);

/* Zeros if it cannot be had. */
struct bpf_map_info pin_map_info(int map);
/* The first value of an array, for free(). Of any other object, its size is 0. */
void *pin_read_value(int map, size_t *size);

/* Where a file and its thread-local variables are in the running process. */
#pragma once

#include "core/memory.h"

MAP(image_biases, HASH, sizeof(__u32), sizeof(struct pk_image_biases), BPF_F_NO_PREALLOC);

/*
 * The kernel's mm_struct says where the executable is, so that needs no probe, and is right from the first instruction.
 * Gives whether `image` is the executable, going by its sizes.
 */
static __always_inline bool executable_bias(struct task_struct *task, const struct pk_image *image, __u64 *bias)
{
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	__u64 start = BPF_CORE_READ(mm, start_code);

	*bias = start - image->code_start;
	return BPF_CORE_READ(mm, end_code) - start == image->code_size &&
	       BPF_CORE_READ(mm, end_data) - start == image->data_reach &&
	       (__u64)BPF_CORE_READ(mm, exe_file, f_inode, i_size) == image->file_size;
}

/* Leaves the file's load bias in scratch->fetch.base. */
GLOBAL int pk_find_image(struct scratch *scratch, __u32 index)
{
	if (!scratch || !settings.has_images)
		return false;
	__u32 pid = scratch->pid;
	struct pk_image_biases *loaded = bpf_map_lookup_elem(&image_biases, &pid);
	struct pk_image *image = element(&images, index);

	if (loaded && has_bit(loaded->known, index)) {
		scratch->fetch.base = loaded->biases[index % PK_MAX_IMAGES];
		return true;
	}
	return image && executable_bias(task_of(scratch), image, &scratch->fetch.base);
}

/* A hit in a library tells where the library is loaded in this process. */
static __always_inline void note_image(const struct scratch *scratch, const struct pk_site *site)
{
	__u32 pid = scratch->pid;
	void *empty = element(&zeros, 0);

	if (empty)
		bpf_map_update_elem(&image_biases, &pid, empty, BPF_NOEXIST);
	struct pk_image_biases *loaded = bpf_map_lookup_elem(&image_biases, &pid);

	if (!loaded)
		return;
	loaded->biases[site->image % PK_MAX_IMAGES] = scratch->registers[REG_IP] - site->address;
	loaded->known |= 1ULL << site->image % PK_MAX_IMAGES;
}

/*
 * glibc's dynamic thread vector (DTV) has two words for each module's TLS block, and its length two words before them.
 * musl's has one word for each, and its length in the place of module 0.
 */
static __always_inline bool find_tls_block(struct scratch *scratch, const struct pk_fetch *fetch, __u64 thread,
					   __u64 module)
{
	__u64 word = fetch->pointer_size, entry = fetch->uses_musl ? word : 2 * word;
	/* NOLINTNEXTLINE(bugprone-branch-clone): the two are the same on x86. */
	__s64 vector = (fetch->uses_musl ? MUSL_DTV_OFFSET : DTV_OFFSET) / (int)sizeof(__u64);

	if (!pk_load(scratch, thread + vector * word, word, true))
		return false;
	__u64 table = scratch->memory.word;

	if (!pk_load(scratch, fetch->uses_musl ? table : table - entry, word, true) || module > scratch->memory.word ||
	    !pk_load(scratch, table + module * entry, word, true))
		return false;
	scratch->fetch.base = scratch->memory.word;
	/* glibc makes a block at the thread's first use of it, and until then it is -1. */
	return scratch->fetch.base && (fetch->uses_musl || !(scratch->fetch.base & 1));
}

/*
 * A TLS descriptor is a function and its argument. For a block that was placed beside the thread pointer, that is the
 * variable's offset from it. For any other, it points to the module's number and the offset in its block. The heap
 * is never in the first or the last 4 MB of the address space, which tells the two apart.
 */
#define MAX_STATIC_TLS (4 << 20)

static __always_inline bool follow_tls_descriptor(struct scratch *scratch, const struct pk_fetch *fetch, __u64 thread)
{
	__u32 word = fetch->pointer_size;

	if (!pk_load(scratch, scratch->fetch.base + fetch->got_address + word, word, true))
		return false;
	__u64 argument = scratch->memory.word;
	__s64 distance = word == sizeof(__u32) ? (__s32)argument : (__s64)argument;

	scratch->fetch.base = thread + distance;
	if (distance < MAX_STATIC_TLS && (word == sizeof(__u64) || distance > -MAX_STATIC_TLS))
		return true;
	if (!pk_load(scratch, argument, word, true) || !find_tls_block(scratch, fetch, thread, scratch->memory.word) ||
	    !pk_load(scratch, argument + word, word, true))
		return false;
	scratch->fetch.base += scratch->memory.word;
	return true;
}

static __always_inline bool find_site_bias(struct scratch *scratch)
{
	struct pk_site *site = element(&sites, scratch->site);

	scratch->fetch.base = site ? scratch->registers[REG_IP] - site->address : 0;
	return site != NULL;
}

/* Leaves the address that the fetch's offset counts from in scratch->fetch.base. */
GLOBAL int pk_find_base(struct scratch *scratch, struct pk_fetch *fetch)
{
	if (!scratch || !fetch || !settings.uses_bases)
		return false;
	if (fetch->flags & PK_FETCH_IN_IMAGE ? !pk_find_image(scratch, fetch->image) : !find_site_bias(scratch))
		return false;
	if (fetch->relative_to == PK_BASE_SITE || fetch->relative_to == PK_BASE_IMAGE)
		return true;
	__u64 thread = thread_pointer(task_of(scratch), fetch->pointer_size == sizeof(__u32));

	if (!thread)
		return false;
	if (fetch->relative_to == PK_BASE_THREAD) {
		scratch->fetch.base = thread;
		return true;
	}
	if (!pk_load(scratch, scratch->fetch.base + fetch->got_address, fetch->pointer_size, true) ||
	    !scratch->memory.word)
		return false;
	if (fetch->relative_to == PK_BASE_TLS_GOT_MODULE)
		return find_tls_block(scratch, fetch, thread, scratch->memory.word);
	if (fetch->relative_to == PK_BASE_TLS_DESCRIPTOR)
		return follow_tls_descriptor(scratch, fetch, thread);
	scratch->fetch.base = thread + scratch->memory.word;
	return true;
}

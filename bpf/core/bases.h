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
 */
static __always_inline bool find_tls_block(struct scratch *scratch, __u64 thread, __u64 module, __u32 word)
{
	if (!pk_load(scratch, thread + DTV_OFFSET * word / sizeof(__u64), word, true))
		return false;
	__u64 table = scratch->memory.word;

	if (!pk_load(scratch, table - 2ULL * word, word, true) || module > scratch->memory.word ||
	    !pk_load(scratch, table + module * 2 * word, word, true))
		return false;
	scratch->fetch.base = scratch->memory.word;
	/* A block is made at the thread's first use of it, and until then is -1. */
	return scratch->fetch.base && !(scratch->fetch.base & 1);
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
		return find_tls_block(scratch, thread, scratch->memory.word, fetch->pointer_size);
	scratch->fetch.base = thread + scratch->memory.word;
	return true;
}

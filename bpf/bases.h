/* Where a file and its thread-local variables are in the running process. */
#pragma once

#include "memory.h"

MAP(image_biases, HASH, sizeof(__u32), sizeof(struct pk_image_biases), BPF_F_NO_PREALLOC);

/* The kernel knows where an executable is, so that needs no record and is right from the first instruction. */
static __always_inline bool executable_bias(struct task_struct *task, const struct pk_image *image, __u64 *bias)
{
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	__u64 start = BPF_CORE_READ(mm, start_code);

	*bias = start - image->code_start;
	return BPF_CORE_READ(mm, end_code) - start == image->code_size &&
	       BPF_CORE_READ(mm, end_data) - start == image->data_reach &&
	       (__u64)BPF_CORE_READ(mm, exe_file, f_inode, i_size) == image->file_size;
}

/* Leaves the file's load bias in frame->value. */
STAGE int pk_find_image(struct frame *frame, __u32 index)
{
	if (!frame || !settings.has_images)
		return false;
	__u32 pid = frame->pid;
	struct pk_image_biases *loaded = bpf_map_lookup_elem(&image_biases, &pid);
	struct pk_image *image = element(&images, index);

	if (loaded && has_bit(loaded->known, index)) {
		frame->value = loaded->biases[index % PK_MAX_IMAGES];
		return true;
	}
	return image && executable_bias(task_of(frame), image, &frame->value);
}

static __always_inline void note_image(const struct frame *frame, const struct pk_site *site)
{
	__u32 pid = frame->pid;
	void *empty = element(&zeros, 0);

	if (empty)
		bpf_map_update_elem(&image_biases, &pid, empty, BPF_NOEXIST);
	struct pk_image_biases *loaded = bpf_map_lookup_elem(&image_biases, &pid);

	if (!loaded)
		return;
	loaded->biases[site->image % PK_MAX_IMAGES] = frame->registers[REG_IP] - site->address;
	loaded->known |= 1ULL << site->image % PK_MAX_IMAGES;
}

/* glibc's table of a thread's TLS blocks has two words a module, and its length before them. */
static __always_inline bool find_tls_block(struct frame *frame, __u64 thread, __u64 module, __u32 word)
{
	if (!pk_load(frame, thread + DTV_OFFSET * word / sizeof(__u64), word, true))
		return false;
	__u64 table = frame->value;

	if (!pk_load(frame, table - 2ULL * word, word, true) || module > frame->value ||
	    !pk_load(frame, table + module * 2 * word, word, true))
		return false;
	/* A block is made at the thread's first use of it, and until then is -1. */
	return frame->value && !(frame->value & 1);
}

/* Leaves the anchor in frame->value. */
STAGE int pk_find_anchor(struct frame *frame, struct pk_fetch *fetch)
{
	if (!frame || !fetch || !settings.uses_bases)
		return false;
	if (fetch->relative_to == PK_BASE_SITE) {
		struct pk_site *site = element(&sites, frame->site);

		frame->value = site ? frame->registers[REG_IP] - site->address : 0;
		return site != NULL;
	}
	if ((fetch->flags & PK_FETCH_IN_IMAGE) && !pk_find_image(frame, fetch->image))
		return false;
	if (fetch->relative_to == PK_BASE_IMAGE)
		return true;
	__u64 thread = thread_pointer(task_of(frame), fetch->pointer_size == sizeof(__u32));

	if (!thread)
		return false;
	if (fetch->relative_to == PK_BASE_THREAD) {
		frame->value = thread;
		return true;
	}
	if (!pk_load(frame, frame->value + fetch->got_address, fetch->pointer_size, true) || !frame->value)
		return false;
	if (fetch->relative_to == PK_BASE_TLS_GOT_MODULE)
		return find_tls_block(frame, thread, frame->value, fetch->pointer_size);
	frame->value += thread;
	return true;
}

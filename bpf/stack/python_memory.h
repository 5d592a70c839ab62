/* The working space and the maps of stack/python.h, and its ways to read the target and to send a record. */
#pragma once

#include "core/sleeper.h"
#include "python_stack.h"

#define BLOCK_WORDS 32
#define CACHE_ENTRY_WORDS 4

struct python_scratch {
	struct pk_python_layout layout;
	__u64 bias, runtime;

	/* stack/python_process.h */
	__u64 root, scan_address, leaf_end, node, slots, last_slot, found_file;
	__u64 interpreter, thread, thread_pointer;

	/* stack/python.h */
	__u64 frame; /* the next to be read */
	/* In the versions that have _PyCFrames: the innermost, and the frame that is current in the next. */
	__u64 entry_mark, outer_frame;
	__u64 has_seen_entry, is_whole, hash;
	struct pk_python_chunk chunk;

	/* stack/python_code.h */
	__u64 code, path; /* the objects that `function` and `path_hash` were last read from */
	__u64 function_id, text_hash, path_hash;
	__u64 content, content_size, content_is_unreadable; /* the text or the line table that is being read */
	struct pk_python_line_reader lines;
	struct pk_python_function function;
	__u64 frame_words[PK_PYTHON_OBJECT_SIZE / 8], code_words[PK_PYTHON_OBJECT_SIZE / 8];

	/* read_constant() */
	__u64 block_start, block_size;
	__u64 block[BLOCK_WORDS];
};

/* For bpf_loop(). */
struct python_walk {
	struct scratch *scratch;
	struct python_scratch *python;
};

struct python_cache_entry {
	__u64 words[CACHE_ENTRY_WORDS];
};

struct pk_python_files python_files = { 0 };
ARRAY(scratch_python, struct python_scratch);
ARRAY(python_cache, struct python_cache_entry);
RING(python_records);

static __always_inline bool read_python(const struct scratch *scratch, void *to, __u64 size, __u64 address)
{
	return !lacks_copy(scratch) && bpf_probe_read_user(to, size, user_memory(scratch, address, size)) == 0;
}

/* 0 if it cannot be read. */
GLOBAL __u64 pk_python_word(struct scratch *scratch, __u64 address)
{
	__u64 word;

	return scratch && settings.has_python && read_python(scratch, &word, sizeof(word), address) ? word : 0;
}

/*
 * Reads an aligned word of an object that never changes. Each read of the target is slow, so this one takes a block,
 * which mostly holds all of a name or a line table. It stops at the end of the page, as the next may not be there.
 */
static __always_inline bool read_constant(const struct scratch *scratch, struct python_scratch *python, __u64 address,
					  __u64 *word)
{
	if (address - python->block_start >= python->block_size) {
		__u64 size = at_most(PK_PAGE_SIZE - address % PK_PAGE_SIZE, sizeof(python->block));

		python->block_start = address;
		python->block_size = 0;
		if (!read_python(scratch, python->block, size, address))
			return false;
		python->block_size = size;
	}
	*word = python->block[(address - python->block_start) / 8 % BLOCK_WORDS];
	return true;
}

/* Of an object that has been copied. */
#define FIELD(type, words, offset)                                                                                     \
	(*(const type *)((const char *)(words) + ((offset) & (PK_PYTHON_OBJECT_SIZE - sizeof(type)))))

/* Sends a record, unless it has been sent before. One that finds no room is tried again at its next hit. */
static __always_inline void send_once(struct pk_python_record *record, __u64 size)
{
	__u64 id = record->id;
	struct python_cache_entry *sent = element(&python_cache, id % PK_PYTHON_SENT_ENTRIES);

	record->version = PK_PYTHON_RECORD_VERSION;
	if (!sent || sent->words[0] == id || sent->words[1] == id || sent->words[2] == id || sent->words[3] == id ||
	    bpf_ringbuf_output(&python_records, record, size, BPF_RB_NO_WAKEUP))
		return;
	sent->words[3] = sent->words[2];
	sent->words[2] = sent->words[1];
	sent->words[1] = sent->words[0];
	sent->words[0] = id;
}

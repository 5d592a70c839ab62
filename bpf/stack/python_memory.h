/* The working space and the maps of stack/python.h, and its ways to read the target and to send a record. */
#pragma once

#include "core/sleeper.h"
#include "python_stack.h"

#define BLOCK_WORDS 32
#define CACHE_ENTRY_WORDS 4

struct python_scratch {
	struct pk_python_layout layout;
	__u64 bias, runtime;
	__u32 number; /* its index in scratch_python */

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
	__u64 code, path; /* the objects that `record` and `path_hash` were last read from */
	__u64 function_id, text_hash, path_hash;
	__u64 string_state, is_path;
	__u64 content, content_size, content_is_unreadable; /* the text or the line table that is being read */
	struct pk_python_line_reader lines;
	union pk_python_any_record record; /* a function; after the walk, a link */
	__u64 frame_words[PK_PYTHON_OBJECT_SIZE / 8], code_words[PK_PYTHON_OBJECT_SIZE / 8];

	/* read_constant() */
	__u64 word, block_start, block_size;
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
HASH(python_pieces, __u64, struct pk_python_piece);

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
 * Reads an aligned word of an object that never changes, into python->word. Each read of the target is slow, so this
 * one takes a block, which mostly holds all of a name or a line table. It stops at the end of the page, as the next may
 * not be there.
 */
static __always_inline bool read_constant(const struct scratch *scratch, struct python_scratch *python, __u64 address)
{
	if (address - python->block_start >= python->block_size) {
		__u64 size = at_most(PK_PAGE_SIZE - address % PK_PAGE_SIZE, sizeof(python->block));

		python->block_start = address;
		python->block_size = 0;
		if (!read_python(scratch, python->block, size, address))
			return false;
		python->block_size = size;
	}
	python->word = python->block[(address - python->block_start) / 8 % BLOCK_WORDS];
	return true;
}

/* Of an object that has been copied. */
#define FIELD(type, words, offset)                                                                                     \
	(*(const type *)((const char *)(words) + ((offset) & (PK_PYTHON_OBJECT_SIZE - sizeof(type)))))

/* The first piece goes last, so that a reader who finds it finds them all. */
static __always_inline bool store_pieces(__u32 number, const __u64 offset, __u64 size, const __u64 room)
{
	/* Linux 6.1 does not take a global function's argument as a map's new value. */
	const char *python = element(&scratch_python, number);

	if (!python)
		return false;
	const struct pk_python_record *record = (const void *)(python + offset);

#pragma unroll
	for (__u64 left = PK_PYTHON_PIECES(room); left > 0; left--) {
		const struct pk_python_piece *piece = (const struct pk_python_piece *)record + left - 1;
		__u64 key = record->id + left - 1;

		if (left <= PK_PYTHON_PIECES(size) && !bpf_map_lookup_elem(&python_pieces, &key) &&
		    bpf_map_update_elem(&python_pieces, &key, piece, BPF_ANY))
			return false;
	}
	return true;
}

/* Sends a member of `python`, unless it has been sent before. One that finds no room is tried again at its next hit. */
#define SEND_ONCE(python, member, size)                                                                                \
	send_once(python, __builtin_offsetof(struct python_scratch, member), size, sizeof((python)->member))

static __always_inline void send_once(struct python_scratch *python, const __u64 offset, __u64 size, const __u64 room)
{
	struct pk_python_record *record = (void *)((char *)python + offset);
	__u64 id = record->id;
	struct python_cache_entry *sent = element(&python_cache, id % PK_PYTHON_SENT_ENTRIES);

	if (!sent || sent->words[0] == id || sent->words[1] == id || sent->words[2] == id || sent->words[3] == id)
		return;
	record->version = PK_PYTHON_RECORD_VERSION;
	if (settings.stacks == PK_STACKS_BUILD_ID
		    ? !store_pieces(python->number, offset, size, room)
		    : bpf_ringbuf_output(&python_records, record, size, BPF_RB_NO_WAKEUP) != 0)
		return;
	sent->words[3] = sent->words[2];
	sent->words[2] = sent->words[1];
	sent->words[1] = sent->words[0];
	sent->words[0] = id;
}

/* Reads a 64-bit file's build ID from the process, so that a pin can name frames in files that came after it. */
#pragma once

#include "stack/table/walk_state.h"

#define ELF_MAGIC_64 0x02464c457fULL /* "\x7fELF", and ELFCLASS64 */
#define ELF_MAGIC_64_MASK 0xffffffffffULL
#define ELF_SEGMENTS_AT 32
#define ELF_SEGMENT_COUNT_AT 56
#define SEGMENT_SIZE 56
#define SEGMENT_OFFSET_AT 8
#define SEGMENT_FILE_SIZE_AT 32
#define SEGMENT_TYPE_NOTE 4
#define NOTE_HEADER_SIZE 12
#define NOTE_IS_BUILD_ID 0x00554e4700000003ULL /* NT_GNU_BUILD_ID, and then "GNU" */
#define MAX_SEGMENTS_AND_NOTES 32

struct note_search {
	struct scratch *scratch;
	struct table_walk *walk;
};

static __always_inline bool is_elf_header(const struct scratch *scratch, const struct table_walk *walk, __u64 address)
{
	return (stack_word(scratch, walk, address) & ELF_MAGIC_64_MASK) == ELF_MAGIC_64;
}

static __always_inline __u64 note_padded(__u32 size)
{
	return (size + 3ULL) & ~3ULL;
}

static long try_next_note(__u32 step __attribute__((unused)), struct note_search *search)
{
	struct table_walk *walk = search->walk;
	struct header_cursor *at = &walk->header;
	const struct scratch *scratch = search->scratch;

	if (at->note >= at->notes_end) {
		if (at->segment >= at->segments_end)
			return 1;
		if ((__u32)stack_word(scratch, walk, at->segment) == SEGMENT_TYPE_NOTE) {
			at->note = at->start + stack_word(scratch, walk, at->segment + SEGMENT_OFFSET_AT);
			at->notes_end = at->note + stack_word(scratch, walk, at->segment + SEGMENT_FILE_SIZE_AT);
		}
		at->segment += SEGMENT_SIZE;
		return 0;
	}
	__u64 sizes = stack_word(scratch, walk, at->note), size = sizes >> 32;

	if (stack_word(scratch, walk, at->note + sizeof(sizes)) == NOTE_IS_BUILD_ID && size <= PROBEKIT_BUILD_ID_SIZE) {
		const void *id = user_memory(scratch, at->note + NOTE_HEADER_SIZE + sizeof("GNU"), size);
		struct pk_table_file *file = &current_code(walk)->file;

		file->has_build_id = !bpf_probe_read_user(file->build_id, at_most(size, PROBEKIT_BUILD_ID_SIZE), id);
		return 1;
	}
	at->note += NOTE_HEADER_SIZE + note_padded(sizes) + note_padded(size);
	return 0;
}

/* For the current mapping. It finds nothing if the process has yet to touch the file's first page. */
GLOBAL int pk_read_build_id(struct scratch *scratch, struct table_walk *walk)
{
	if (!scratch || !walk || !settings.has_unwind_tables || settings.stacks != PK_STACKS_BUILD_ID)
		return 0;
	struct header_cursor *at = &walk->header;
	struct note_search search = { scratch, walk };

	/* lld loads the code one page further on than its offset would have it. */
	at->start = current_code(walk)->base;
	if (!is_elf_header(scratch, walk, at->start))
		at->start -= settings.page_size;
	if (!is_elf_header(scratch, walk, at->start))
		return 0;
	at->segment = at->start + stack_word(scratch, walk, at->start + ELF_SEGMENTS_AT);
	at->segments_end =
		at->segment + (__u64)(__u16)stack_word(scratch, walk, at->start + ELF_SEGMENT_COUNT_AT) * SEGMENT_SIZE;
	at->note = 0;
	at->notes_end = 0;
	bpf_loop(MAX_SEGMENTS_AND_NOTES, try_next_note, &search, 0);
	return 0;
}

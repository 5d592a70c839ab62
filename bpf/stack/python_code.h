/* Reads what a Python code object says: its function's name and file, and the line of an instruction. */
#pragma once

#include "stack/python_memory.h"

/* A larger table, which takes some 10,000 lines in one function or module, would hold up the thread for too long. */
#define MAX_LINE_TABLE_SIZE (128 * 1024)

struct text_walk {
	struct scratch *scratch;
	struct python_scratch *python;
	__u64 *words;
};

/* Reads a word of python->content. Bytes past its end are zeros. */
static __always_inline bool read_content(struct scratch *scratch, struct python_scratch *python, __u32 index,
					__u64 *word)
{
	__u64 left = python->content_size - index * 8ULL;

	python->content_is_unreadable = !read_constant(scratch, python, python->content + index * 8ULL, word);
	if (python->content_is_unreadable)
		return false;
	if (left < 8)
		*word &= (1ULL << left * 8) - 1;
	return true;
}

static __always_inline void set_content(struct python_scratch *python, __u64 address, __u64 size)
{
	python->content = address;
	python->content_size = size;
	python->content_is_unreadable = false;
}

static long take_text_word(__u32 index, struct text_walk *walk)
{
	__u64 word;

	if (!read_content(walk->scratch, walk->python, index, &word))
		return 1;
	walk->words[at_most(index, PK_PYTHON_PATH_SIZE / 8 - 1)] = word;
	walk->python->text_hash = mix(walk->python->text_hash, word);
	return 0;
}

/* Copies a string, or its end if it is long, and leaves its hash in python->text_hash. */
static __always_inline bool read_text(struct scratch *scratch, struct python_scratch *python, __u64 string,
				      struct pk_python_text *text, __u8 *bytes, const __u64 room)
{
	__u64 length, state;

	if (!read_constant(scratch, python, string + PK_PYTHON_SIZE_AT, &length) ||
	    !read_constant(scratch, python, string + PK_PYTHON_STRING_STATE_AT, &state))
		return false;
	__u64 width = PK_PYTHON_STRING_WIDTH(state), size = length * width;
	__u64 start =
		string + (state & PK_PYTHON_STRING_IS_ASCII ? python->layout.ascii_text : python->layout.other_text);
	__u64 skipped = size > room ? (size - room + 7) & -8ULL : 0;

	/* An instance of a subclass of str has a pointer to its text. */
	if (!width || (!(state & PK_PYTHON_STRING_IS_COMPACT) &&
		       !read_constant(scratch, python, string + python->layout.other_text, &start)))
		return false;
	set_content(python, start + skipped, size - skipped);
	*text = (struct pk_python_text){ size - skipped, width, skipped > 0 };
	python->text_hash = size * 8 + width;
	bpf_loop((text->size + 7) / 8, take_text_word, &(struct text_walk){ scratch, python, (__u64 *)bytes }, 0);
	return !python->content_is_unreadable;
}

GLOBAL int pk_read_python_name(struct scratch *scratch, struct python_scratch *python, __u64 string)
{
	return scratch && python && settings.has_python &&
	       read_text(scratch, python, string, &python->function.name, python->function.name_bytes,
			 PK_PYTHON_NAME_SIZE);
}

/* A caller is often in the same file as its callee. */
GLOBAL int pk_read_python_path(struct scratch *scratch, struct python_scratch *python, __u64 string)
{
	if (!scratch || !python || !settings.has_python || !string)
		return false;
	if (string == python->path)
		return true;
	python->path = 0;
	if (!read_text(scratch, python, string, &python->function.path, python->function.path_bytes,
		       PK_PYTHON_PATH_SIZE))
		return false;
	python->path = string;
	python->path_hash = python->text_hash;
	return true;
}

/* Sends the function of the object in python->code_words, and gives its id; or 0 if it cannot be read. */
GLOBAL __u64 pk_take_python_function(struct scratch *scratch, struct python_scratch *python)
{
	if (!scratch || !python || !settings.has_python)
		return 0;
	struct pk_python_function *function = &python->function;

	if (!pk_read_python_path(scratch, python, FIELD(__u64, python->code_words, python->layout.path)) ||
	    !pk_read_python_name(scratch, python, FIELD(__u64, python->code_words, python->layout.name)))
		return 0;
	function->head.id = mix(mix(PK_PYTHON_NAME_SIZE, python->path_hash), python->text_hash);
	function->head.kind = PK_PYTHON_FUNCTION_RECORD;
	send_once(&function->head, __builtin_offsetof(struct pk_python_function, path_bytes) +
					   at_most(function->path.size, PK_PYTHON_PATH_SIZE));
	return function->head.id;
}

/* The zeros that pad the last word start no entry. */
static long take_line_word(__u32 index, struct python_walk *walk)
{
	__u64 word;

	if (!read_content(walk->scratch, walk->python, index, &word))
		return 1;
#pragma unroll
	for (int shift = 0; shift < 64; shift += 8)
		if (!pk_python_take_line_byte(&walk->python->lines, word >> shift & 0xff))
			return 1;
	return 0;
}

/* For the object in python->code_words. 0 if the instruction has no line; -1 if the table cannot be read. */
GLOBAL int pk_find_python_line(struct scratch *scratch, struct python_scratch *python, __u32 instruction)
{
	if (!scratch || !python || !settings.has_python)
		return -1;
	__u64 table = FIELD(__u64, python->code_words, python->layout.line_table), size;
	struct python_walk walk = { scratch, python };

	if (!read_constant(scratch, python, table + PK_PYTHON_SIZE_AT, &size))
		return -1;
	set_content(python, table + PK_PYTHON_BYTES_AT, size);
	python->lines =
		(struct pk_python_line_reader){ .wanted = instruction,
						.line = FIELD(__u32, python->code_words, python->layout.first_line) };
	bpf_loop((at_most(size, MAX_LINE_TABLE_SIZE) + 7) / 8, take_line_word, &walk, 0);
	return python->content_is_unreadable ? -1 : (int)pk_python_line(&python->lines);
}

/* Reads what a Python code object says: its function's name and file, and the line of an instruction. */
#pragma once

#include "stack/python_memory.h"

/* A larger table, which takes some 10,000 lines in one function or module, would hold up the thread for too long. */
#define MAX_LINE_TABLE_SIZE (128 * 1024)

/* Reads a word of python->content into python->word. Bytes past its end are zeros. */
static __always_inline bool read_content(struct scratch *scratch, struct python_scratch *python, __u32 index)
{
	python->content_is_unreadable = !read_constant(scratch, python, python->content + index * 8ULL);
	__u64 left = python->content_size - index * 8ULL;

	if (left < 8)
		python->word &= (1ULL << left * 8) - 1;
	return !python->content_is_unreadable;
}

static long take_text_word(__u32 index, struct python_walk *walk)
{
	struct python_scratch *python = walk->python;
	struct pk_python_function *function = &python->record.function;

	if (!read_content(walk->scratch, python, index))
		return 1;
	if (python->is_path)
		((__u64 *)function->path_bytes)[index % (PK_PYTHON_PATH_SIZE / 8)] = python->word;
	else
		((__u64 *)function->name_bytes)[index % (PK_PYTHON_NAME_SIZE / 8)] = python->word;
	python->text_hash = mix(python->text_hash, python->word);
	return 0;
}

/* Makes a string's characters the content. */
GLOBAL int pk_find_python_text(struct scratch *scratch, struct python_scratch *python, __u64 string)
{
	if (!scratch || !python || !settings.has_python || !read_constant(scratch, python, string + PK_PYTHON_SIZE_AT))
		return false;
	python->content_size = python->word;
	if (!read_constant(scratch, python, string + PK_PYTHON_STRING_STATE_AT))
		return false;
	python->string_state = python->word;
	python->content_size *= PK_PYTHON_STRING_WIDTH(python->word);
	python->content = string + (python->word & PK_PYTHON_STRING_IS_ASCII ? python->layout.ascii_text
									     : python->layout.other_text);
	/* An instance of a subclass of str has a pointer to its text. */
	if (!(python->word & PK_PYTHON_STRING_IS_COMPACT))
		python->content = pk_python_word(scratch, string + python->layout.other_text);
	return PK_PYTHON_STRING_WIDTH(python->string_state) != 0;
}

/* Copies a string, or its end if it is long, into the record, and leaves its hash in python->text_hash. */
static __always_inline bool read_text(struct scratch *scratch, struct python_scratch *python, __u64 string,
				      const bool is_path)
{
	struct pk_python_text *text = is_path ? &python->record.function.path : &python->record.function.name;
	const __u64 room = is_path ? PK_PYTHON_PATH_SIZE : PK_PYTHON_NAME_SIZE;

	if (!pk_find_python_text(scratch, python, string))
		return false;
	__u64 size = python->content_size, skipped = size > room ? (size - room + 7) & -8ULL : 0;

	*text = (struct pk_python_text){ size - skipped, PK_PYTHON_STRING_WIDTH(python->string_state), skipped > 0 };
	python->text_hash = size * 8 + text->width;
	python->content += skipped;
	python->content_size -= skipped;
	python->content_is_unreadable = false;
	python->is_path = is_path;
	bpf_loop((text->size + 7) / 8, take_text_word, &(struct python_walk){ scratch, python }, 0);
	return !python->content_is_unreadable;
}

/* A caller is often in the same file as its callee. */
static __always_inline bool read_path(struct scratch *scratch, struct python_scratch *python, __u64 string)
{
	if (string && string == python->path)
		return true;
	python->path = 0;
	if (!read_text(scratch, python, string, true))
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
	struct pk_python_function *function = &python->record.function;

	if (!read_path(scratch, python, FIELD(__u64, python->code_words, python->layout.path)) ||
	    !read_text(scratch, python, FIELD(__u64, python->code_words, python->layout.name), false))
		return 0;
	function->head.id = mix(mix(PK_PYTHON_NAME_SIZE, python->path_hash), python->text_hash);
	function->head.kind = PK_PYTHON_FUNCTION_RECORD;
	SEND_ONCE(python, record.function,
		  __builtin_offsetof(struct pk_python_function, path_bytes) +
			  at_most(function->path.size, PK_PYTHON_PATH_SIZE));
	return function->head.id;
}

/* The zeros that pad the last word start no entry. */
static long take_line_word(__u32 index, struct python_walk *walk)
{
	if (!read_content(walk->scratch, walk->python, index))
		return 1;
	__u64 word = walk->python->word;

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
	__u64 table = FIELD(__u64, python->code_words, python->layout.line_table);
	struct python_walk walk = { scratch, python };

	if (!read_constant(scratch, python, table + PK_PYTHON_SIZE_AT))
		return -1;
	python->content = table + PK_PYTHON_BYTES_AT;
	python->content_size = python->word;
	python->content_is_unreadable = false;
	python->lines =
		(struct pk_python_line_reader){ .wanted = instruction,
						.line = FIELD(__u32, python->code_words, python->layout.first_line) };
	bpf_loop((at_most(python->content_size, MAX_LINE_TABLE_SIZE) + 7) / 8, take_line_word, &walk, 0);
	return python->content_is_unreadable ? -1 : (int)pk_python_line(&python->lines);
}

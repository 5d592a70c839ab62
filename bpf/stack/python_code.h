/* Reads what a Python code object says: its function's name and file, and the line of an instruction. */
#pragma once

#include "stack/python_memory.h"

/* A larger table, which takes some 10,000 lines in one function or module, would hold up the thread for too long. */
#define MAX_LINE_TABLE_SIZE (128 * 1024)

struct text_walk {
	struct python_scratch *python;
	const __u8 *bytes;
};

static long hash_text_word(__u32 index, struct text_walk *walk)
{
	__u64 word = *(const __u64 *)(walk->bytes + at_most(index, PK_PYTHON_PATH_SIZE / 8) * 8);

	walk->python->text_hash = mix(walk->python->text_hash, word);
	return 0;
}

/* Copies a string, or its end if it is long, and leaves its hash in python->text_hash. */
static __always_inline bool read_text(struct scratch *scratch, struct python_scratch *python, __u64 string,
				      struct pk_python_text *text, __u8 *bytes, const __u64 room)
{
	__u64 state = pk_python_word(scratch, string + PK_PYTHON_STRING_STATE_AT);
	__u64 width = PK_PYTHON_STRING_WIDTH(state), size = pk_python_word(scratch, string + PK_PYTHON_SIZE_AT) * width;
	__u64 start =
		string + (state & PK_PYTHON_STRING_IS_ASCII ? python->layout.ascii_text : python->layout.other_text);

	if (!width)
		return false;
	/* An instance of a subclass of str has a pointer to its text. */
	if (!(state & PK_PYTHON_STRING_IS_COMPACT))
		start = pk_python_word(scratch, string + python->layout.other_text);
	__u64 kept = at_most(size, room);

	*(__u64 *)(bytes + kept / 8 * 8) = 0;
	if (!read_python(scratch, bytes, kept, start + size - kept))
		return false;
	*text = (struct pk_python_text){ kept, width, size > kept };
	python->text_hash = size * 8 + width;
	bpf_loop((text->size + 7) / 8, hash_text_word, &(struct text_walk){ python, bytes }, 0);
	return true;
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

static long take_line_byte(__u32 index, struct python_walk *walk)
{
	struct python_scratch *python = walk->python;

	if (index % LINE_TABLE_BLOCK == 0 &&
	    !read_python(walk->scratch, python->table_bytes, at_most(python->table_size - index, LINE_TABLE_BLOCK),
			 python->table + index)) {
		python->table_is_unreadable = true;
		return 1;
	}
	return pk_python_take_line_byte(&python->lines, python->table_bytes[index % LINE_TABLE_BLOCK]) ? 0 : 1;
}

/* For the object in python->code_words. 0 if the instruction has no line; -1 if the table cannot be read. */
GLOBAL int pk_find_python_line(struct scratch *scratch, struct python_scratch *python, __u32 instruction)
{
	if (!scratch || !python || !settings.has_python)
		return -1;
	__u64 table = FIELD(__u64, python->code_words, python->layout.line_table);
	struct python_walk walk = { scratch, python };

	if (!read_python(scratch, &python->table_size, sizeof(python->table_size), table + PK_PYTHON_SIZE_AT))
		return -1;
	python->table = table + PK_PYTHON_BYTES_AT;
	python->table_is_unreadable = false;
	python->lines =
		(struct pk_python_line_reader){ .wanted = instruction,
						.line = FIELD(__u32, python->code_words, python->layout.first_line) };
	bpf_loop(at_most(python->table_size, MAX_LINE_TABLE_SIZE), take_line_byte, &walk, 0);
	return python->table_is_unreadable ? -1 : (int)pk_python_line(&python->lines);
}

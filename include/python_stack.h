/* What BPF must know to walk the frames of CPython, and what it sends of them. bpf/stack/python.h has the design. */
#pragma once

#include "probekit/pinned.h"

#define PK_MAX_PYTHON_FILES 64
#define PK_MAX_PYTHON_FRAMES 1024
#define PK_PYTHON_CHUNK_FRAMES 8
#define PK_PYTHON_NAME_SIZE 256
#define PK_PYTHON_PATH_SIZE 512
/* The fields that are read from a frame or a code object are within this many bytes of its start. */
#define PK_PYTHON_OBJECT_SIZE 256

/* These are the same in every version that we know. */
#define PK_PYTHON_SIZE_AT 16  /* of a bytes or code object; a string's length in characters */
#define PK_PYTHON_BYTES_AT 32 /* of a bytes object */
#define PK_PYTHON_STRING_STATE_AT 32
#define PK_PYTHON_STRING_WIDTH(state) ((state) >> 2 & 7)
#define PK_PYTHON_STRING_IS_COMPACT 0x20
#define PK_PYTHON_STRING_IS_ASCII 0x40
#define PK_PYTHON_OWNED_BY_GENERATOR 1
#define PK_PYTHON_OWNED_BY_INTERPRETER 3 /* and above: no function, but a mark that C called Python */

/* The offsets of fields in CPython's structs. */
struct pk_python_layout {
	__u16 first_interpreter;	      /* _PyRuntimeState */
	__u16 next_interpreter, first_thread; /* PyInterpreterState */
	__u16 next_thread, thread_id;	      /* PyThreadState */
	__u16 c_frame;			      /* up to 3.12, where the current frame is in a _PyCFrame; else 0 */
	__u16 current_frame;
	__u16 previous, code, instruction, owner; /* _PyInterpreterFrame */
	__u16 is_entry;				  /* in 3.11, which has no frames that are only marks; else 0 */
	__u16 path, name, line_table, first_line, first_traceable, bytecode; /* PyCodeObject */
	__u16 ascii_text, other_text;					     /* the sizes of a string's two heads */
};

/* An executable or library that holds an interpreter. Addresses are link-time ones. */
struct pk_python_file {
	__u64 size;
	__u32 inode, padding;		 /* only the low half, as overlayfs uses the other */
	__u64 code_offset, code_address; /* of any one instruction, which tells where the file is loaded */
	__u64 runtime;
	struct pk_python_layout layout;
};

/* User space appends to it while BPF runs. */
struct pk_python_files {
	__u64 count, page_size;
	struct pk_python_file files[PK_MAX_PYTHON_FILES];
};

/* The map python_cache has three ranges of entries. Whatever is lost from them is only found, or sent, once more. */
#define PK_PYTHON_SENT_ENTRIES 8192
#define PK_PYTHON_PROCESS_ENTRIES 2048
#define PK_PYTHON_THREAD_ENTRIES 2048
#define PK_PYTHON_CACHE_ENTRIES (PK_PYTHON_SENT_ENTRIES + PK_PYTHON_PROCESS_ENTRIES + PK_PYTHON_THREAD_ENTRIES)

enum pk_python_record_kind {
	PK_PYTHON_FUNCTION_RECORD,
	PK_PYTHON_CHUNK_RECORD,
	PK_PYTHON_LINK_RECORD,
};

/* A pin keeps its records, so a change to any of them needs a new version. */
#define PK_PYTHON_RECORD_VERSION 1

struct pk_python_record {
	__u64 id; /* a hash of its content */
	__u32 kind, version;
};

/* Only in a pin, whose map of stacks has no field for this. The record has the id of the stack in that map. */
struct pk_python_link {
	struct pk_python_record head;
	__u64 python; /* the id of its Python frames */
};

struct pk_python_text {
	__u16 size; /* in bytes */
	__u8 width; /* of a character: 1, 2 or 4 */
	__u8 lacks_start;
};

struct pk_python_function {
	struct pk_python_record head;
	struct pk_python_text name, path;
	/* The record ends with the path's last byte. */
	__u8 name_bytes[PK_PYTHON_NAME_SIZE], path_bytes[PK_PYTHON_PATH_SIZE];
};

enum pk_python_frame_kind {
	PK_PYTHON_CALL,	  /* `function` is a record's id, and `number` the line, or 0 */
	PK_PYTHON_UNREAD, /* `function` is the code object's link-time address, or 0; `number` the instruction */
	/*
	 * Ends the frames that one call of _PyEval_EvalFrameDefault() runs. In the first, `number` is how far above the
	 * stack pointer that call's variables are, up to PK_PYTHON_FAR.
	 */
	PK_PYTHON_ENTRY,
};

#define PK_PYTHON_FAR 1024

struct pk_python_frame {
	__u64 function;
	__u32 number, kind;
};

/* A stack is a list of these, and has the id of the outermost. */
struct pk_python_chunk {
	struct pk_python_record head;
	__u64 inner; /* the id of the chunk before; 0 in the first */
	__u32 count;
	__u32 is_cut;
	struct pk_python_frame frames[PK_PYTHON_CHUNK_FRAMES]; /* innermost first */
};

/*
 * A pin keeps its records in a hash map of these, under their ids. A longer record, which only a function's is, goes on
 * under the next numbers.
 */
struct pk_python_piece {
	__u64 words[sizeof(struct pk_python_chunk) / sizeof(__u64)];
};

#define PK_PYTHON_PIECES(size) (((size) + sizeof(struct pk_python_piece) - 1) / sizeof(struct pk_python_piece))

union pk_python_any_record {
	struct pk_python_record head;
	struct pk_python_function function;
	struct pk_python_link link;
	struct pk_python_piece pieces[PK_PYTHON_PIECES(sizeof(struct pk_python_function))];
};

/* Finds an instruction's line in co_linetable. Set `wanted` and the code object's first `line`, and zero the rest. */
struct pk_python_line_reader {
	__u32 wanted, line;
	__u32 end; /* of the instructions that the entries so far cover */
	__u32 has_no_line;
	__u32 is_in_number, number, shift;
};

/*
 * Takes the table's next byte, and gives whether more are needed. Only an entry's first byte has the top bit. It holds
 * a form and a number of instructions. Forms 10 to 12 add 0 to 2 to the line, 13 and 14 are followed by the change as
 * a signed varint, and 15 has no line. See InternalDocs/code_objects.md in CPython.
 */
static inline __attribute__((always_inline)) int pk_python_take_line_byte(struct pk_python_line_reader *reader,
									  __u32 byte)
{
	if (byte & 0x80) {
		__u32 form = byte >> 3 & 15;

		if (reader->end > reader->wanted)
			return 0;
		reader->end += (byte & 7) + 1;
		reader->has_no_line = form == 15;
		reader->is_in_number = form == 13 || form == 14;
		reader->number = 0;
		reader->shift = 0;
		reader->line += form == 11 || form == 12 ? form - 10 : 0;
	} else if (reader->is_in_number) {
		reader->number |= (byte & 63) << (reader->shift & 31);
		reader->shift += 6;
		reader->is_in_number = byte & 64;
		if (!reader->is_in_number)
			reader->line += reader->number & 1 ? -(reader->number >> 1) : reader->number >> 1;
	}
	return 1;
}

/* 0 if the instruction has none, or the bytes so far did not reach it. */
static inline __attribute__((always_inline)) __u32 pk_python_line(const struct pk_python_line_reader *reader)
{
	return reader->end > reader->wanted && !reader->has_no_line && !reader->is_in_number ? reader->line : 0;
}

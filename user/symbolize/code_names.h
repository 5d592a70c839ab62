/* The frames that one instruction stands for: the calls that were inlined there, and the function that holds it. */
#pragma once

#include "binary/dwarf/call_chain.h"
#include "binary/dwarf/eh_bounds.h"
#include "binary/python/interpreter.h"
#include "report/model.h"

enum python_interest {
	PYTHON_IS_DECLINED,
	PYTHON_IS_UNEXPECTED, /* the trace has no Python frames, though the user may want them */
	PYTHON_IS_TAKEN,
};

/* Where names are kept for as long as there are stacks, since files are closed. A zeroed one is empty. */
struct kept_names {
	struct arena arena;
	struct hashmap texts;
	struct hashmap lost_files; /* the segments and places of code_place_in_lost_file() */
	bool wants_places;	   /* see `place` in struct frame */
	enum python_interest python;
};

/* Equal texts get the same copy. NULL for NULL. */
const char *keep_name(struct kept_names *names, const char *text);
void kept_names_free(struct kept_names *names);

/* What has been learned of one open file. A zeroed one is empty. */
struct file_names {
	bool was_examined, reads_dwarf, has_python;
	struct inlined_calls inlined;
	struct function_bounds bounds;
	struct python_interpreter python;
	uint64_t cold_evaluator;
	const struct code_segment *segment; /* the last that was used */
};

struct code_names {
	const struct frame *frames; /* innermost first; the last one's offset is that of the instruction */
	size_t count;
	uint32_t frame_size; /* in a FRAME_EVALUATOR, from the stack pointer; 0 if unknown */
};

struct code_query {
	struct binary *file;
	const char *path; /* kept already */
	uint64_t offset, address;
	const char *function; /* as the symbols say, or NULL */
	uint64_t function_offset;
};

struct code_names code_names_find(struct kept_names *names, struct file_names *known, const struct code_query *query);
/* For a file of which only the path, or the build ID in hex, is known. */
const struct code_place *code_place_in_lost_file(struct kept_names *names, const char *path, uint64_t offset);
/* Before the file is closed. */
void file_names_free(struct file_names *known);

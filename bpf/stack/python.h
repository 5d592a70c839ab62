/*
 * Takes the Python frames of the hit's thread, from CPython 3.11 to 3.14. Nothing is asked of the interpreter, and the
 * thread need not hold the GIL: only the thread itself changes its frames, and it is here.
 *
 * Names and lines are read now, and not later by user space. By then the process may have gone, or the code object may
 * have been freed, and another made at its address. So a function's id is a hash of its name and its file's, and a
 * stack's id is a hash of its functions and lines. The same code has the same ids in every process.
 *
 * What an id stands for is sent once, through a ring of its own, and user/symbolize/python_stacks.c keeps it. A hash
 * map would not do. One that grows on demand can give only a few entries while interrupts are off, as in a sample, and
 * one that is preallocated takes 15 MiB. A pin has to use such a map all the same: it has no tracer to empty a ring,
 * and the kernel does not let a reader with only read access map one.
 */
#pragma once

#include "stack/python_code.h"
#include "stack/python_process.h"

/* The low bit of a reference on the interpreter's stack is a tag, from 3.14 on. */
#define UNTAGGED(reference) ((reference) & ~7ULL)
/* The innermost frames can be marks, or not yet complete. */
#define MAX_STEPS_TO_LEAF 4

static __always_inline void send_chunk(struct python_scratch *python)
{
	struct pk_python_chunk *chunk = &python->chunk;

	python->hash = mix(python->hash, chunk->is_cut);
	chunk->head.id = python->hash;
	chunk->head.kind = PK_PYTHON_CHUNK_RECORD;
	SEND_ONCE(python, chunk, sizeof(*chunk));
	chunk->inner = python->hash;
	chunk->count = 0;
}

GLOBAL int pk_add_python_frame(struct python_scratch *python, __u64 function, __u32 number, __u32 kind)
{
	if (!python || !settings.has_python)
		return 0;
	if (python->chunk.count == PK_PYTHON_CHUNK_FRAMES)
		send_chunk(python);
	python->chunk.frames[at_most(python->chunk.count++, PK_PYTHON_CHUNK_FRAMES - 1)] =
		(struct pk_python_frame){ function, number, kind };
	python->hash = mix(mix(python->hash, function), (__u64)number << 32 | kind);
	return 0;
}

/* `variables` is an address in the native frame of the call of the interpreter. */
static __always_inline void add_entry(struct scratch *scratch, struct python_scratch *python, __u64 variables)
{
	__u64 distance = python->has_seen_entry ? 0 : variables - kernel_word(user_registers_of(scratch) + REG_SP);

	if (settings.stacks != PK_STACKS_LEAF)
		pk_add_python_frame(python, 0, at_most(distance, PK_PYTHON_FAR), PK_PYTHON_ENTRY);
	python->has_seen_entry = true;
}

/* Adds the frame in python->frame_words. False if it makes no sense. */
GLOBAL int pk_add_python_call(struct scratch *scratch, struct python_scratch *python)
{
	if (!scratch || !python || !settings.has_python)
		return false;
	const struct pk_python_layout *layout = &python->layout;
	__u64 code = UNTAGGED(FIELD(__u64, python->frame_words, layout->code));
	__s64 index = (__s64)(FIELD(__u64, python->frame_words, layout->instruction) - code - layout->bytecode) >> 1;

	if (code != python->code) {
		if (!read_python(scratch, python->code_words, at_most(layout->bytecode, PK_PYTHON_OBJECT_SIZE), code))
			return false;
		python->code = code;
		python->function_id = pk_take_python_function(scratch, python);
	}
	if (index < -1 || index >= FIELD(__s64, python->code_words, PK_PYTHON_SIZE_AT))
		return false;
	/* As in _PyFrame_IsIncomplete(): such a frame is being set up, or is a helper that Python never shows. */
	if (FIELD(__u8, python->frame_words, layout->owner) != PK_PYTHON_OWNED_BY_GENERATOR &&
	    index < FIELD(__s32, python->code_words, layout->first_traceable))
		return true;
	int line = python->function_id ? pk_find_python_line(scratch, python, index) : -1;

	if (lacks_copy(scratch))
		return false;
	/* The code of the modules that are frozen into 3.11 and 3.12 is in pages that may never have been touched. */
	if (line < 0)
		pk_add_python_frame(python, code - python->bias, index, PK_PYTHON_UNREAD);
	else
		pk_add_python_frame(python, python->function_id, line, PK_PYTHON_CALL);
	return true;
}

/* Reads python->frame. `owner` is the last of the fields. */
static __always_inline bool read_frame(struct scratch *scratch, struct python_scratch *python)
{
	return read_python(scratch, python->frame_words, at_most(python->layout.owner + 1, PK_PYTHON_OBJECT_SIZE),
			   python->frame);
}

/*
 * A sample can fall between two of the interpreter's stores, and find the innermost group of frames half linked. 3.11
 * and 3.12 even publish a new _PyCFrame before they fill it in. But in those two, the next _PyCFrame tells where the
 * other groups start. In later versions a broken chain is marked as cut.
 */
static long take_python_frame(__u32 step __attribute__((unused)), struct python_walk *walk)
{
	struct python_scratch *python = walk->python;
	const struct pk_python_layout *layout = &python->layout;
	bool can_resume = layout->c_frame && !python->has_seen_entry;
	bool was_read = !(can_resume && python->frame == python->outer_frame) && read_frame(walk->scratch, python);
	bool is_mark = was_read && FIELD(__u8, python->frame_words, layout->owner) >= PK_PYTHON_OWNED_BY_INTERPRETER;
	bool is_broken = !was_read || (!is_mark && !pk_add_python_call(walk->scratch, python));

	if (is_broken && (!can_resume || lacks_copy(walk->scratch)))
		return 1;
	if (is_broken && python->chunk.count)
		pk_add_python_frame(python, 0, 0, PK_PYTHON_UNREAD);
	bool ends_group =
		is_broken || is_mark || (layout->is_entry && FIELD(__u8, python->frame_words, layout->is_entry));

	if (ends_group)
		add_entry(walk->scratch, python, layout->c_frame ? python->entry_mark : python->frame);
	python->frame =
		ends_group && can_resume ? python->outer_frame : FIELD(__u64, python->frame_words, layout->previous);
	python->is_whole = ends_group && !python->frame;
	return python->is_whole || (settings.stacks == PK_STACKS_LEAF && python->chunk.count) ? 1 : 0;
}

/* Gives the id of the hit's Python stack, or 0 if it has none. */
GLOBAL __u64 pk_take_python_stack(struct scratch *scratch)
{
	if (!scratch || !settings.has_python || !python_files.count)
		return 0;
	struct python_scratch *python = element(&scratch_python, scratch->number);
	__u64 found = pk_find_interpreter(scratch, python);

	if (!python || found == NO_INTERPRETER)
		return 0;
	const struct pk_python_file *file = &python_files.files[INTERPRETER_INDEX(found)];
	struct python_walk walk = { scratch, python };

	python->number = scratch->number;
	python->layout = file->layout;
	python->bias = INTERPRETER_BIAS(found);
	python->runtime = python->bias + file->runtime;
	if (!pk_find_python_frame(scratch, python))
		return 0;
	python->code = 0;
	python->path = 0;
	python->block_size = 0;
	python->has_seen_entry = false;
	python->is_whole = false;
	python->hash = 1;
	python->chunk.inner = 0;
	python->chunk.count = 0;
	python->chunk.is_cut = false;
	bpf_loop(settings.stacks == PK_STACKS_LEAF ? MAX_STEPS_TO_LEAF : PK_MAX_PYTHON_FRAMES, take_python_frame, &walk,
		 0);
	if (lacks_copy(scratch))
		return 0;
	python->chunk.is_cut = !python->is_whole;
	send_chunk(python);
	return python->hash;
}

/* For a pin: notes that the stack with this number has the hit's Python frames, if it has any. */
GLOBAL int pk_link_python_frames(struct scratch *scratch, __u64 stack)
{
	if (!scratch || !settings.has_python || !scratch->stack.python)
		return 0;
	struct python_scratch *python = element(&scratch_python, scratch->number);

	if (!python)
		return 0;
	python->record.link =
		(struct pk_python_link){ { .id = stack, .kind = PK_PYTHON_LINK_RECORD }, scratch->stack.python };
	SEND_ONCE(python, record.link, sizeof(python->record.link));
	return 0;
}

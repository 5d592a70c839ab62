/*
 * One call of the evaluator, _PyEval_EvalFrameDefault(), runs a Python function and all that this calls directly. A
 * call that goes through C, such as to a generator or from sorted(), gets an evaluator of its own. The Python stack has
 * a mark where each of those groups of frames ends. So, from the innermost outwards, each group takes the place of an
 * evaluator's native frame.
 */
#include "symbolize/python_stacks.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

/* Of each kind. This many chunks take about 100 MiB. */
#define MAX_RECORDS (1U << 19)
#define MAX_TRIES 100
#define WAIT_FOR_WRITER_US 1000
#define MAX_CHUNKS (2 * PK_MAX_PYTHON_FRAMES / PK_PYTHON_CHUNK_FRAMES + 1)
#define UNREADABLE_FRAME "[unreadable Python frame]"

struct python_step {
	const struct pk_python_frame *frame;
};

static void add_function(struct python_stacks *stacks, const struct pk_python_function *function)
{
	if (stacks->functions.count == MAX_RECORDS)
		return;
	void **slot = hashmap_slot(&stacks->functions, &function->head.id, sizeof(function->head.id));
	struct kept_names *names = &stacks->modules->names;
	struct arena scratch = { 0 };

	if (*slot)
		return;
	struct source_line line = { keep_name(names, python_text(&function->name, function->name_bytes, &scratch)),
				    .file = keep_name(names,
						      python_text(&function->path, function->path_bytes, &scratch)) };

	*slot = arena_copy(&stacks->arena, &line, sizeof(line));
	arena_free(&scratch);
}

static void keep_record(struct python_stacks *stacks, struct hashmap *kept, const struct pk_python_record *record,
			size_t size)
{
	void **slot = kept->count < MAX_RECORDS ? hashmap_slot(kept, &record->id, sizeof(record->id)) : NULL;

	if (slot && !*slot)
		*slot = arena_copy(&stacks->arena, record, size);
}

static bool is_whole_function(const struct pk_python_function *function, size_t size)
{
	const size_t path_at = offsetof(struct pk_python_function, path_bytes);

	return size >= path_at && function->name.size <= PK_PYTHON_NAME_SIZE &&
	       function->path.size <= PK_PYTHON_PATH_SIZE && function->path.size <= size - path_at;
}

void python_stacks_add(struct python_stacks *stacks, const void *record, size_t size)
{
	const struct pk_python_record *head = record;
	const struct pk_python_chunk *chunk = record;

	if (size < sizeof(*head))
		return;
	if (head->version != PK_PYTHON_RECORD_VERSION)
		log_warning("the pin's Python frames are in a later format; read it with the Probekit that made it");
	else if (head->kind == PK_PYTHON_FUNCTION_RECORD && is_whole_function(record, size))
		add_function(stacks, record);
	else if (head->kind == PK_PYTHON_CHUNK_RECORD && size == sizeof(*chunk) &&
		 chunk->count <= PK_PYTHON_CHUNK_FRAMES)
		keep_record(stacks, &stacks->chunks, head, size);
	else if (head->kind == PK_PYTHON_LINK_RECORD && size >= sizeof(struct pk_python_link))
		keep_record(stacks, &stacks->links, head, sizeof(struct pk_python_link));
}

static void take_record(void *stacks, const void *record, size_t size)
{
	python_stacks_add(stacks, record, size);
}

void python_stacks_receive(struct python_stacks *stacks)
{
	if (stacks->ring)
		ring_read(stacks->ring, MAX_RECORDS, take_record, stacks);
}

void python_stacks_open(struct python_stacks *stacks, const struct python_maps *maps, bool declined)
{
	stacks->modules->names.python = declined ? PYTHON_IS_DECLINED : PYTHON_IS_UNEXPECTED;
	if (!maps->ring_size && !maps->is_pinned)
		return;
	stacks->maps = *maps;
	if (maps->ring_size && !(stacks->ring = ring_open(maps->records, maps->ring_size))) {
		log_warning("%.*s; stacks will lack Python frames", first_line_length(error_text()), error_text());
		stacks->modules->names.python = PYTHON_IS_DECLINED;
		return;
	}
	stacks->modules->names.python = PYTHON_IS_TAKEN;
	stacks->modules->python.shared = maps->files;
}

static void fetch_from_pin(struct python_stacks *stacks, uint64_t id)
{
	union pk_python_any_record record;
	size_t count = 0;

	while (count < COUNT_OF(record.pieces) &&
	       result_map_find(stacks->maps.records, &(uint64_t){ id + count }, &record.pieces[count])) {
		count++;
		if (record.head.kind != PK_PYTHON_FUNCTION_RECORD)
			break;
	}
	python_stacks_add(stacks, &record, count * sizeof(*record.pieces));
}

/*
 * BPF sends a record before anything that refers to it. But a record can still be behind another, whose writer has been
 * preempted.
 */
static const void *find_record(struct python_stacks *stacks, const struct hashmap *kept, uint64_t id)
{
	if (stacks->maps.is_pinned && !hashmap_get(kept, &id, sizeof(id)))
		fetch_from_pin(stacks, id);
	const void *record = hashmap_get(kept, &id, sizeof(id));

	for (unsigned try = 0; !record && stacks->ring && ring_has_more(stacks->ring) && try < MAX_TRIES; try++) {
		if (!ring_read(stacks->ring, MAX_RECORDS, take_record, stacks))
			usleep(WAIT_FOR_WRITER_US);
		record = hashmap_get(kept, &id, sizeof(id));
	}
	return record;
}

uint64_t python_stacks_linked_to(struct python_stacks *stacks, uint64_t stack_id)
{
	const struct pk_python_link *link = find_record(stacks, &stacks->links, stack_id);

	return link ? link->python : 0;
}

void python_stacks_free(struct python_stacks *stacks)
{
	ring_close(stacks->ring);
	hashmap_free(&stacks->functions);
	hashmap_free(&stacks->chunks);
	hashmap_free(&stacks->links);
	hashmap_free(&stacks->frames);
	arena_free(&stacks->arena);
}

static void warn_of_loss(const struct python_stacks *stacks)
{
	log_warning("some stacks lack their Python frames, as %s",
		    stacks->maps.is_pinned ? "the pin has no room for more; pin it again with a larger --max-keys"
					   : "there were too many new ones; lower -F, or add a filter");
}

/* Lists the stack's frames in `steps`, innermost first. False if a part of it never came. */
static bool list_steps(struct python_stacks *stacks, uint64_t id, bool *is_cut)
{
	const struct pk_python_chunk *chunks[MAX_CHUNKS];
	size_t count = 0;

	for (; id; id = chunks[count++]->inner)
		if (count == MAX_CHUNKS || !(chunks[count] = find_record(stacks, &stacks->chunks, id)))
			return false;
	*is_cut = count && chunks[0]->is_cut;
	stacks->steps.count = 0;
	while (count-- > 0)
		for (uint32_t i = 0; i < chunks[count]->count; i++)
			vec_push(&stacks->arena, &stacks->steps, (struct python_step){ &chunks[count]->frames[i] });
	return true;
}

/* "function (file:line)" is one name, so that every format has all three, and rows differ by them. */
static const struct frame *new_frame(struct python_stacks *stacks, const struct source_line *line)
{
	struct kept_names *names = &stacks->modules->names;
	struct frame frame = { .kind = FRAME_PYTHON };
	struct arena scratch = { 0 };

	frame.function = keep_name(
		names, line->line ? arena_printf(&scratch, "%s (%s:%u)", line->function, line->file, line->line)
				  : arena_printf(&scratch, "%s (%s)", line->function, line->file));
	if (names->wants_places) {
		struct code_place place = { keep_name(names, line->function), keep_name(names, line->file),
					    .line = line->line };

		frame.place = arena_copy(&stacks->arena, &place, sizeof(place));
	}
	arena_free(&scratch);
	return arena_copy(&stacks->arena, &frame, sizeof(frame));
}

static const struct frame *read_frame(struct python_stacks *stacks, struct module *interpreter,
				      const struct pk_python_frame *sent)
{
	const struct source_line *function =
		sent->kind == PK_PYTHON_CALL ? find_record(stacks, &stacks->functions, sent->function) : NULL;
	struct source_line line;

	if (function)
		return new_frame(stacks, &(struct source_line){ function->function, function->file, sent->number });
	if (sent->kind == PK_PYTHON_CALL)
		warn_of_loss(stacks);
	else if (interpreter && sent->function &&
		 module_frozen_line(stacks->modules, interpreter, sent->function, sent->number, &line))
		return new_frame(stacks, &line);
	return NULL;
}

static struct frame frame_of(struct python_stacks *stacks, struct module *interpreter,
			     const struct pk_python_frame *sent)
{
	/* An address means something only in one file. */
	uint64_t key[] = { sent->function, sent->number, sent->kind == PK_PYTHON_CALL ? 1 : (uintptr_t)interpreter };
	void **slot = hashmap_slot(&stacks->frames, key, sizeof(key));

	if (!*slot)
		*slot = (void *)read_frame(stacks, interpreter, sent);
	return *slot ? *(struct frame *)*slot : (struct frame){ .function = UNREADABLE_FRAME, .kind = FRAME_PYTHON };
}

struct merge {
	struct python_stacks *stacks;
	const struct native_stack *native;
	size_t next_step;
	size_t groups, evaluators;
	uint32_t first_distance;
	bool is_cut; /* the Python stack is */
};

static void take_stock(struct merge *merge)
{
	const struct stack *native = merge->native->stack;

	for (size_t i = 0; i < native->count; i++)
		merge->evaluators += native->frames[i].kind == FRAME_EVALUATOR;
	vec_each(step, &merge->stacks->steps)
		if (step->frame->kind == PK_PYTHON_ENTRY && merge->groups++ == 0)
			merge->first_distance = step->frame->number;
}

/* An evaluator that is just starting or returning runs no frame. The innermost mark is then in an outer one's. */
static bool first_evaluator_is_idle(const struct merge *merge)
{
	const struct native_stack *native = merge->native;

	if (!native->starts_in_evaluator || !merge->groups)
		return false;
	if (native->first_frame_size && native->first_frame_size <= PK_PYTHON_FAR)
		return merge->first_distance >= native->first_frame_size;
	return merge->first_distance == PK_PYTHON_FAR ? !native->first_frame_size
						      : merge->evaluators > merge->groups && !merge->is_cut;
}

static void add(struct merge *merge, struct frame frame)
{
	vec_push(&merge->stacks->arena, &merge->stacks->merged, frame);
}

/* Adds the next group's frames, and gives whether it had its end. */
static bool add_group(struct merge *merge)
{
	struct python_stacks *stacks = merge->stacks;

	while (merge->next_step < stacks->steps.count) {
		const struct pk_python_frame *sent = stacks->steps.items[merge->next_step++].frame;

		if (sent->kind == PK_PYTHON_ENTRY)
			return true;
		add(merge, frame_of(stacks, merge->native->interpreter, sent));
	}
	return false;
}

static bool has_steps_left(const struct merge *merge)
{
	return merge->next_step < merge->stacks->steps.count;
}

/* Gives whether the result is cut. Where either stack ends early, what is left of it would be false callers. */
static bool interleave(struct merge *merge)
{
	const struct stack *native = merge->native->stack;
	bool skips = first_evaluator_is_idle(merge);
	/* A walk by frame pointers skips frames. It is then unknown which evaluator runs which group. */
	bool lacks_evaluators = !native->is_cut && merge->evaluators < merge->groups + skips;

	array_each(frame, native->frames, native->count) {
		size_t before = merge->stacks->merged.count;

		if (lacks_evaluators && frame->kind == FRAME_EVALUATOR)
			return true;
		bool is_last = frame->kind == FRAME_EVALUATOR && !skips && !add_group(merge) && merge->is_cut;

		skips &= frame->kind != FRAME_EVALUATOR;
		if (merge->stacks->merged.count == before)
			add(merge, *frame);
		if (is_last)
			return true;
	}
	return native->is_cut || has_steps_left(merge);
}

/* An evaluator that calls on has frames, so they were missed. */
static void warn_if_frames_are_missing(const struct python_stacks *stacks, const struct native_stack *native)
{
	size_t evaluators = 0;

	for (size_t i = 0; i < native->stack->count; i++)
		evaluators += native->stack->frames[i].kind == FRAME_EVALUATOR;
	if (evaluators > native->starts_in_evaluator)
		log_warning("some stacks show " PYTHON_EVALUATOR " in place of Python frames: they were taken before "
			    "the interpreter was noticed, or as its thread began or ended%s",
			    stacks->maps.is_pinned ? ", or after the pin's room for them was used up" : "");
}

const struct stack *python_stacks_merge(struct python_stacks *stacks, const struct native_stack *native, uint64_t id)
{
	struct merge merge = { stacks, .native = native };

	if (!id) {
		warn_if_frames_are_missing(stacks, native);
		return native->stack;
	}
	if (!list_steps(stacks, id, &merge.is_cut)) {
		warn_of_loss(stacks);
		return native->stack;
	}
	take_stock(&merge);
	stacks->merged.count = 0;
	stacks->stack.is_cut = interleave(&merge);
	while (has_steps_left(&merge))
		add_group(&merge);
	stacks->stack.frames = stacks->merged.items;
	stacks->stack.count = stacks->merged.count;
	return &stacks->stack;
}

#include "report/model.h"

#include <math.h>
#include <stdalign.h>
#include <string.h>

#include "base/memory.h"

size_t cell_text_length(const struct cell *cell)
{
	if (cell->kind == CELL_INTEGER && cell->text && !cell->length)
		return strlen(cell->text);
	return cell->text ? cell->length : 0;
}

static int compare_names(const char *left, const char *right)
{
	return left && right ? strcmp(left, right) : ORDER_OF(!left, !right);
}

static int compare_frames(const struct frame *left, const struct frame *right)
{
	if (left->function || right->function)
		return compare_names(left->function, right->function);
	return compare_names(left->file, right->file) ?: ORDER_OF(left->offset, right->offset);
}

static int compare_stacks(const struct stack *left, const struct stack *right)
{
	for (size_t i = 0; i < left->count && i < right->count; i++) {
		int order = compare_frames(&left->frames[i], &right->frames[i]);

		if (order)
			return order;
	}
	return ORDER_OF(left->count, right->count) ?: ORDER_OF(left->is_cut, right->is_cut);
}

static int compare_texts(const struct cell *left, const struct cell *right)
{
	size_t shared = left->length < right->length ? left->length : right->length;
	int order = shared ? memcmp(left->text, right->text, shared) : 0;

	return order ?: ORDER_OF(left->length, right->length) ?: ORDER_OF(left->is_cut, right->is_cut);
}

int cell_compare(const struct cell *left, const struct cell *right)
{
	if (left->kind != right->kind)
		return ORDER_OF(left->kind, right->kind);
	switch (left->kind) {
	case CELL_INTEGER:
		return ORDER_OF(left->integer, right->integer);
	case CELL_REAL:
		return ORDER_OF(!!isnan(left->real), !!isnan(right->real)) ?: ORDER_OF(left->real, right->real);
	case CELL_TEXT:
		return compare_texts(left, right);
	case CELL_STACK:
		return compare_stacks(left->stack, right->stack);
	case CELL_UNREADABLE:
	case CELL_NULL:
		break;
	}
	return 0;
}

/* An event is walked twice: with no memory, to measure it, and then to copy it. */
struct block {
	char *memory;
	size_t used;
};

static void *place(struct block *block, const void *data, size_t size, size_t alignment)
{
	size_t start = (block->used + alignment - 1) & ~(alignment - 1);

	block->used = start + size;
	return block->memory && size ? memcpy(block->memory + start, data, size) : NULL;
}

static const char *place_name(struct block *block, const char *name)
{
	return name ? place(block, name, strlen(name) + 1, 1) : NULL;
}

static const struct stack *place_stack(struct block *block, const struct stack *stack)
{
	struct stack copy = *stack;
	struct frame *frames = place(block, stack->frames, stack->count * sizeof(*frames), alignof(struct frame));

	for (size_t i = 0; i < stack->count; i++) {
		const char *function = place_name(block, stack->frames[i].function);
		const char *file = place_name(block, stack->frames[i].file);

		if (frames) {
			frames[i].function = function;
			frames[i].file = file;
		}
	}
	copy.frames = frames;
	return place(block, &copy, sizeof(copy), alignof(struct stack));
}

static struct cell place_contents(struct block *block, struct cell cell)
{
	if (cell.kind == CELL_STACK) {
		cell.stack = place_stack(block, cell.stack);
	} else if (cell.kind == CELL_TEXT || (cell.kind == CELL_INTEGER && cell.text)) {
		cell.length = cell_text_length(&cell);
		cell.text = place(block, cell.text, cell.length, 1) ?: "";
		place(block, "", 1, 1);
	}
	return cell;
}

static void place_event(struct block *block, const struct event *event)
{
	size_t count = event->value_count;
	struct event *copy = place(block, event, sizeof(*event), alignof(struct event));
	struct cell *values = place(block, event->values, count * sizeof(*values), alignof(struct cell));
	const char **names = place(block, event->names, count * sizeof(*names), alignof(char *));
	const char *probe = place_name(block, event->probe);
	const char *comm = place_name(block, event->comm);

	for (size_t i = 0; i < count; i++) {
		const char *name = place_name(block, event->names[i]);
		struct cell value = place_contents(block, event->values[i]);

		if (names && values) {
			names[i] = name;
			values[i] = value;
		}
	}
	if (copy) {
		copy->probe = probe;
		copy->comm = comm;
		copy->names = names;
		copy->values = values;
	}
}

size_t event_clone_size(const struct event *event)
{
	struct block block = { 0 };

	place_event(&block, event);
	return block.used;
}

struct event *event_clone(const struct event *event)
{
	void *memory = xcalloc(1, event_clone_size(event));

	place_event(&(struct block){ .memory = memory }, event);
	return memory;
}

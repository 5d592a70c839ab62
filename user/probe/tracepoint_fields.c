#include "probe/tracepoint_fields.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "lang/c_types.h"
#include "lang/list.h"
#include "sys/kernel/syscalls.h"
#include "tables.h"

#define WORD_SIZE 8
#define SYSCALL_NUMBER_FIELD "__syscall_nr"

static struct location in_memory(uint64_t offset)
{
	return (struct location){ .kind = LOCATION_MEMORY, .base = 0, .index = NO_REGISTER, .offset = (int64_t)offset };
}

/* Register 0 points to the record. Register N holds its word N, if that is whole, which spares a call for each number.
 */
static struct location locate_in_record(const struct event_format *format, const struct event_field *field)
{
	const struct event_field *last = &format->fields.items[format->fields.count - 1];
	uint32_t words = MIN((last->offset + last->size) / WORD_SIZE, PK_KERNEL_ARGUMENTS);
	bool is_number = field->type->kind != TYPE_ARRAY || field->storage != FIELD_IN_PLACE;
	uint32_t word = field->offset / WORD_SIZE, byte = field->offset % WORD_SIZE;

	if (!is_number || !word || word >= words || byte + field->size > WORD_SIZE)
		return in_memory(field->offset);
	struct location location = location_in_register((uint8_t)word, NULL);

	location.shift = (uint8_t)(8 * byte);
	return location;
}

/* Makes `struct sock *` lead to its fields. */
static void link_to_btf(struct finder *finder, struct type *type)
{
	const char *tag = type->kind == TYPE_POINTER && !type->target ? strstr(type->name, "struct ") : NULL;
	const char *star = tag ? strchr(tag, '*') : NULL;
	struct btf_file *btf = star && !strchr(star + 1, '*') ? kernel_catalogue_btf(finder->catalogue, NULL) : NULL;

	if (btf && !type->expand)
		btf_file_set_target(btf, type, copy_trimmed(finder->arena, tag, star), finder->arena);
}

/* A format does not give the size of a variable-length array's elements, whose type may be the kernel's own. */
static void size_elements_by_btf(struct finder *finder, struct type *array)
{
	const char *name = copy_trimmed(finder->arena, array->name, strchrnul(array->name, '['));
	struct btf_file *btf = c_type_named(name, finder->arena) ? NULL : kernel_catalogue_btf(finder->catalogue, NULL);
	struct type *element = btf ? btf_file_type_named(btf, name, finder->arena) : NULL;

	if (element && (element->kind == TYPE_INTEGER || element->kind == TYPE_ENUM))
		array->target = element;
}

bool tracepoint_wakes_task(const struct tracepoint *tracepoint)
{
	return text_equals(tracepoint->name, "sched_waking") || text_equals(tracepoint->name, "sched_wakeup") ||
	       text_equals(tracepoint->name, "sched_wakeup_new");
}

static const struct member *member_named(struct type *type, const char *name, struct arena *arena)
{
	member_list members = { 0 };

	type_list_members(type, arena, &members);
	vec_each(member, &members)
		if (text_equals(member->name, name))
			return member;
	return NULL;
}

/*
 * A wake-up's span belongs to the woken task, and only the raw tracepoint gives that. The record's fields are copies
 * from the task, so they are read from there.
 */
static struct location locate_in_woken_task(struct finder *finder, const struct event_field *field)
{
	struct type *pointer = arena_new(finder->arena, struct type);

	*pointer = (struct type){ .kind = TYPE_POINTER, .name = "struct task_struct *" };
	link_to_btf(finder, pointer);
	struct type *task = type_target(pointer);
	bool is_cpu = text_equals(field->name, "target_cpu");
	const struct member *member =
		task ? member_named(task, is_cpu ? "thread_info" : field->name, finder->arena) : NULL;
	const struct member *cpu = member && is_cpu ? member_named(member->type, "cpu", finder->arena) : NULL;

	if (!member || (is_cpu && !cpu) || field->storage != FIELD_IN_PLACE)
		return location_unavailable("the kernel's BTF does not say where a task keeps it");
	return in_memory((member->bit_offset + (cpu ? cpu->bit_offset : 0)) / 8);
}

static struct argument argument_of(struct finder *finder, const struct tracepoint *tracepoint,
				   const struct event_field *field, size_t index)
{
	struct argument argument = { .name = field->name, .type = field->type };

	if (!finder->only_lists)
		link_to_btf(finder, field->type);
	if (!finder->only_lists && field->storage != FIELD_IN_PLACE)
		size_elements_by_btf(finder, field->type);
	if (tracepoint->syscall_number != NOT_A_SYSCALL) {
		argument.location = location_in_register(tracepoint->is_syscall_exit ? PK_KERNEL_RESULT : index, NULL);
	} else if (tracepoint_wakes_task(tracepoint)) {
		argument.location = locate_in_woken_task(finder, field);
	} else {
		argument.location = locate_in_record(&tracepoint->format, field);
		argument.is_dynamic = field->storage != FIELD_IN_PLACE;
		argument.dynamic_offset = field->storage == FIELD_REL_LOC ? (uint16_t)(field->offset + field->size) : 0;
	}
	return argument;
}

struct enumerator_search {
	struct kernel_catalogue *catalogue;
	const char *group;
};

/* A module's group is mostly named after it. */
static bool find_enumerator(void *context, const char *name, uint64_t *value)
{
	const struct enumerator_search *search = context;

	return kernel_enumerator(kernel_catalogue_btf(search->catalogue, NULL), name, value) ||
	       kernel_enumerator(kernel_catalogue_btf(search->catalogue, search->group), name, value);
}

bool declare_fields(struct finder *finder, struct point *point)
{
	struct enumerator_search search = { finder->catalogue, point->tracepoint->group };

	if (!finder->only_lists && point->tracepoint->format.fields.count)
		event_format_add_symbols(&point->tracepoint->format,
					 &(struct enumerator_source){ find_enumerator, &search }, finder->arena);
	vec_each(field, &point->tracepoint->format.fields) {
		if (text_equals(field->name, SYSCALL_NUMBER_FIELD))
			continue;
		struct argument argument = argument_of(finder, point->tracepoint, field, point->arguments.count);

		vec_push(finder->arena, &point->arguments, argument);
	}
	return true;
}

bool declare_raw_arguments(struct finder *finder, struct point *point)
{
	struct kernel_signature signature;

	raw_tracepoint_signature(finder->catalogue, point->tracepoint, finder->arena, &signature);
	vec_each(parameter, &signature.parameters)
		vec_push(finder->arena, &point->arguments,
			 (struct argument){ .name = parameter->name,
					    .type = parameter->type,
					    .location = location_in_register((uint8_t)parameter->slot, NULL) });
	return true;
}

void declare_syscall_number(struct finder *finder, const struct point *point, argument_list *locals)
{
	const struct tracepoint *tracepoint = point->tracepoint;
	const struct event_field *field = event_format_field(&tracepoint->format, SYSCALL_NUMBER_FIELD);

	if (!field)
		return;
	struct argument number = { .name = field->name,
				   .type = field->type,
				   .location = locate_in_record(&tracepoint->format, field) };

	if (tracepoint->syscall_number != NOT_A_SYSCALL) {
		number.location = location_in_register(NO_REGISTER, NULL);
		number.location.offset = tracepoint->syscall_number;
	}
	vec_push(finder->arena, locals, number);
}

#include "sys/kernel/event_format.h"

#include <event-parse.h>
#include <string.h>

#include "base/text.h"
#include "lang/c_types.h"
#include "lang/list.h"
#include "sys/kernel/event_symbols.h"

#define PRINT_FORMAT "\nprint fmt:"

static const char *without_prefix(const char *text, const char *prefix)
{
	return text_starts_with(text, prefix) ? text + strlen(prefix) : text;
}

static bool is_number_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static struct type *integer_named(const char *name, unsigned size, bool is_signed, struct arena *arena)
{
	struct type *type = arena_copy(arena, type_integer(size, is_signed), sizeof(*type));

	type->name = name;
	return type;
}

static struct type *pointer_named(const char *name, struct arena *arena)
{
	const char *target = copy_trimmed(arena, name, strrchr(name, '*'));

	if (strchr(target, '*'))
		return c_type_pointer(name, pointer_named(target, arena), arena);
	return c_type_pointer(name, c_type_named(without_prefix(target, "const "), arena), arena);
}

/* An array of what we cannot size is one of bytes. */
static struct type *array_type(const struct tep_format_field *field, const char *name, struct arena *arena)
{
	const char *element_name = without_prefix(copy_trimmed(arena, name, strchrnul(name, '[')), "const ");
	struct type *element = c_type_named(element_name, arena), *array = arena_new(arena, struct type);
	bool is_dynamic = field->flags & TEP_FIELD_IS_DYNAMIC;

	if (!element || !is_number_size(element->size)) {
		bool is_sized = !is_dynamic && is_number_size(field->elementsize);

		element =
			type_integer(is_sized ? field->elementsize : 1, is_sized && field->flags & TEP_FIELD_IS_SIGNED);
	}
	*array = (struct type){
		.kind = TYPE_ARRAY, .name = name, .size = is_dynamic ? 0 : (uint64_t)field->size, .target = element
	};
	return array;
}

static struct type *type_of(const struct tep_format_field *field, bool is_system_call, struct arena *arena)
{
	const char *name =
		arena_strdup(arena, without_prefix(without_prefix(field->type, "__data_loc "), "__rel_loc "));

	if ((field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)) || !is_number_size((uint64_t)field->size))
		return array_type(field, name, arena);
	/* That is mostly a buffer which the call has yet to fill. */
	if (is_system_call && text_equals(name, "char *"))
		return c_type_pointer(name, type_integer(1, false), arena);
	if (strchr(name, '*'))
		return pointer_named(name, arena);
	/* A system call's format gives every argument as 8 unsigned bytes, whatever it was declared as. */
	const struct type *declared = is_system_call ? c_type_named(without_prefix(name, "const "), arena) : NULL;

	if (declared && is_number_size(declared->size))
		return integer_named(name, (unsigned)declared->size, declared->is_signed, arena);
	return integer_named(name, (unsigned)field->size, field->flags & TEP_FIELD_IS_SIGNED, arena);
}

static enum field_storage storage_of(const struct tep_format_field *field)
{
	if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
		return FIELD_IN_PLACE;
	return field->flags & TEP_FIELD_IS_RELATIVE ? FIELD_REL_LOC : FIELD_DATA_LOC;
}

static void add_fields(const struct tep_event *event, struct arena *arena, struct event_format *format)
{
	bool is_system_call = text_equals(event->system, "syscalls");

	for (const struct tep_format_field *field = event->format.fields; field; field = field->next) {
		/* Linux 6.19 appends copies of a system call's strings, but only after BPF has seen the record. */
		if (field->offset < 0 || field->size < 0 || (is_system_call && storage_of(field) != FIELD_IN_PLACE))
			continue;
		struct event_field added = { arena_strdup(arena, field->name), type_of(field, is_system_call, arena),
					     (uint32_t)field->offset, (uint32_t)field->size, storage_of(field) };

		vec_push(arena, &format->fields, added);
	}
}

/* `*parser` is to be freed, and the event with it. NULL if the text is no format. */
static struct tep_event *parse_event(struct tep_handle **parser, const char *text, const char *group)
{
	struct tep_event *event = NULL;

	*parser = tep_alloc();
	if (!*parser)
		return NULL;
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(*parser, sizeof(long));
	return tep_parse_format(*parser, &event, text, strlen(text), group) == 0 ? event : NULL;
}

/* The print format is most of the work, and neither a listing nor a count needs it. So it is left for later. */
bool event_format_parse(const char *text, const char *group, struct arena *arena, struct event_format *format)
{
	const char *print = strstr(text, PRINT_FORMAT);
	struct tep_handle *parser;

	if (!print)
		return false;
	struct tep_event *event = parse_event(
		&parser, arena_printf(arena, "%.*s" PRINT_FORMAT " \"\"\n", (int)(print - text), text), group);

	if (event) {
		*format = (struct event_format){ .text = text, .group = group, .id = (uint32_t)event->id };
		add_fields(event, arena, format);
	}
	tep_free(parser);
	return event != NULL;
}

/* False if libtraceevent cannot follow the print format. */
static bool apply_print_format(const struct event_format *format, const char *text, struct arena *arena)
{
	struct tep_handle *parser;
	struct tep_event *event = parse_event(&parser, text, format->group);
	bool is_whole = event && !(event->flags & TEP_EVENT_FL_FAILED) && event->print_fmt.format;

	vec_each(field, &format->fields)
		if (is_whole)
			event_symbols_apply(event, field->name, field->type, arena);
	tep_free(parser);
	return is_whole;
}

/* One argument that libtraceevent cannot follow fails them all. The tables of names are then given to it one by one. */
void event_format_add_symbols(const struct event_format *format, const struct enumerator_source *enumerators,
			      struct arena *arena)
{
	const char *text = resolve_enumerators(format->text, enumerators, arena), *print = strstr(text, PRINT_FORMAT);

	if (!print || apply_print_format(format, text, arena))
		return;
	for (const char *call = print; (call = strstr(call + 1, "__print_"));)
		if (text_starts_with(call, "__print_symbolic(") || text_starts_with(call, "__print_flags("))
			apply_print_format(format,
					   arena_printf(arena, "%.*s" PRINT_FORMAT " \"%%s\", %.*s\n",
							(int)(print - text), text, (int)call_length(call), call),
					   arena);
}

struct event_field *event_format_field(const struct event_format *format, const char *name)
{
	vec_each(field, &format->fields)
		if (text_equals(field->name, name))
			return field;
	return NULL;
}

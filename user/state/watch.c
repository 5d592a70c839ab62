#include "state/watch.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "value/reading.h"
#include "value/text.h"
#include "value/variable.h"

#define MAX_WATCHED_STRUCT_SIZE 64
#define MAX_FIELD_DEPTH 8

static int add_watched_part(struct state_context *context, struct evaluation evaluation, struct access *access,
			    const char *field, bool is_first_field)
{
	struct reading reading;
	const struct pk_fetch *fetch = &reading.fetch;

	/* Unlike an argument's, the name of a variable does not show that it is a buffer, and no string. */
	access->name = NULL;
	if (read_object(&evaluation, access, &reading))
		return -1;
	if (reading.column.style == PROBEKIT_FLOAT || reading.column.style == PROBEKIT_DOUBLE)
		return fail_input_hint("watch an integer, an enum or a string", "%s is a float", access->text);
	if (reading.unreadable)
		return fail_input("cannot watch %s: %s", access->text, reading.unreadable);
	bool has_fixed_length =
		(fetch->flags & PK_FETCH_COUNTED) && fetch->length_from == PK_NO_OPERAND && !fetch->form;
	struct pk_part *part = add_part(&context->text, PK_PART_WATCH, is_first_field ? '/' : ',');
	struct pk_fetch stored = store_steps(context->sites, NO_SITE, &reading);

	context->text.size += has_fixed_length ? MIN(fetch->length, fetch->max_length) : fetch->max_length;
	part->is_hex = access->is_hex;
	part->fetch = (uint32_t)context->text.plan->fetches.count;
	vec_push(context->finder->arena, &context->text.plan->fetches, stored);
	if (field)
		snprintf(part->field, sizeof(part->field), "%.*s=", (int)sizeof(part->field) - 2, field);
	context->text.size += (uint32_t)strlen(part->field);
	return field && !reading.column.labels.count
		       ? 0
		       : add_labels(&context->text, part->label_set, &reading.column.labels, fetch);
}

static int add_fields(struct state_context *context, const struct evaluation *evaluation, const struct access *whole,
		      const char *prefix, size_t first_part, int depth)
{
	member_list members = { 0 };

	type_list_members(whole->type, context->finder->arena, &members);
	vec_each(member, &members) {
		const char *name = arena_printf(context->finder->arena, "%s%s", prefix, member->name);
		struct access field = *whole;

		field.text = name;
		/* The compiler's pointer to a class's methods differs between processes, and would split a state. */
		if (text_starts_with(member->name, "_vptr"))
			continue;
		if (access_member(&field, member) || access_unwrap(&field, context->finder->arena))
			return -1;
		if (field.type->kind == TYPE_STRUCT && !access_is_string(&field) && depth < MAX_FIELD_DEPTH) {
			if (add_fields(context, evaluation, &field, arena_printf(context->finder->arena, "%s.", name),
				       first_part, depth + 1))
				return -1;
		} else if (add_watched_part(context, *evaluation, &field, name,
					    context->text.plan->parts.count == first_part)) {
			log_warning("a field is left out of the state: %.*s", first_line_length(error_text()),
				    error_text());
		}
	}
	return 0;
}

static int watch_struct(struct state_context *context, const struct evaluation *evaluation, const struct access *access)
{
	struct plan *plan = context->text.plan;
	size_t first = plan->parts.count;

	if (access->type->size > MAX_WATCHED_STRUCT_SIZE)
		return fail_input_hint("watch one of its fields", "%s has %llu bytes, and a whole struct can have %d",
				       access->text, (unsigned long long)access->type->size, MAX_WATCHED_STRUCT_SIZE);
	if (add_fields(context, evaluation, access, "", first, 0))
		return -1;
	if (plan->parts.count == first)
		return fail_input("%s has no field that can be a state", access->text);
	plan->parts.items[first].later_fields = (uint8_t)MIN(plan->parts.count - first - 1, UINT8_MAX);
	return 0;
}

static int watch_object(struct state_context *context, struct evaluation *evaluation, struct access *access)
{
	if (access->unavailable)
		return fail_input("cannot watch %s: %s", access->text, access->unavailable);
	if (access_unwrap(access, evaluation->arena))
		return -1;
	if (access->type->kind == TYPE_STRUCT && !access_is_string(access) && !(access->fetch.flags & PK_FETCH_TEXT))
		return watch_struct(context, evaluation, access);
	return add_watched_part(context, *evaluation, access, NULL, true);
}

static struct evaluation begin_watching(struct state_context *context)
{
	return evaluation_begin(&(struct value_scope){ .finder = context->finder, .sites = context->sites });
}

int watch_found(struct state_context *context, struct target_file *file, const struct argument *root,
		const struct value_spec *variable, unsigned pointer_size)
{
	struct evaluation evaluation = begin_watching(context);
	struct access access = access_begin(root, pointer_size, variable->text);

	return variable_base_on_file(context->sites, file, &access.fetch) ? -1
									  : watch_object(context, &evaluation, &access);
}

int plan_watch(struct state_context *context, const struct state_source *source)
{
	struct evaluation evaluation = begin_watching(context);
	struct access access;

	if (evaluate_whole(&evaluation, &source->variable, &access))
		return -1;
	return watch_object(context, &evaluation, &access) ? evaluation_blame(&evaluation, &source->variable) : 0;
}

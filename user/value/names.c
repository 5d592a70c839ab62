#include "value/names.h"

#include "base/error.h"
#include "base/log.h"
#include "base/match.h"
#include "base/text.h"
#include "probe/arguments.h"
#include "probe/entry_arguments.h"
#include "probe/kinds.h"
#include "value/application.h"
#include "value/arithmetic.h"
#include "value/variable.h"

unsigned scope_pointer_size(const struct value_scope *scope)
{
	file_list files = { 0 };

	if (scope->point)
		return scope->point->file ? binary_word_size(scope->point->file->elf) : sizeof(uint64_t);
	if (targets_searched(&scope->finder->targets, &files) || !files.count)
		return sizeof(uint64_t);
	return binary_word_size(files.items[0]->elf);
}

static bool may_read_kernel(const struct point *point)
{
	return point && point->kind->may_read_kernel && point->kind->may_read_kernel(point);
}

struct access scope_blank(const struct evaluation *evaluation)
{
	struct access blank = { .fetch = fetch_from(PK_FROM_NOWHERE) };

	blank.fetch.pointer_size = (uint8_t)evaluation->pointer_size;
	blank.fetch.flags = may_read_kernel(evaluation->scope.point) ? PK_FETCH_KERNEL : 0;
	return blank;
}

/* Goes from the word that describes a tracepoint's dynamic array to the array, in the record at register 0. */
static int locate_dynamic(struct steps *steps, const struct argument *argument, struct access *access)
{
	struct type *u32 = type_integer(sizeof(uint32_t), false);
	struct access offset = *access, mask = access_constant(access, UINT16_MAX, u32),
		      half = access_constant(access, 16, u32);

	offset.type = u32;
	if (access_to_operand(steps, &offset) < 0)
		return -1;
	struct access size = offset;

	if (access_operate(steps, &offset, PK_AND, &mask) || access_operate(steps, &size, PK_SHIFT_RIGHT, &half))
		return -1;
	*access = access_constant(access, argument->dynamic_offset, argument->type);
	access->name = argument->name;
	access->is_in_memory = access->is_dynamic = true;
	access->size_from = size.fetch.base;
	access->fetch.base = 0;
	return access_add_scaled(steps, access, offset.fetch.base, 1);
}

int access_argument(struct evaluation *evaluation, const struct argument *argument, const char *text,
		    struct access *access)
{
	const struct point *point = evaluation->scope.point;

	*access = access_begin(argument, scope_pointer_size(&evaluation->scope), text);
	access->is_kernel_type = point->kind->is_in_kernel;
	if (may_read_kernel(point))
		access->fetch.flags |= PK_FETCH_KERNEL;
	name_argument(evaluation, access);
	return argument->is_dynamic ? locate_dynamic(&evaluation->steps, argument, access) : 0;
}

static const struct argument *argument_named(struct finder *finder, struct point *point, const char *name)
{
	vec_each(argument, point_arguments(finder, point))
		if (argument->name && text_equals(argument->name, name))
			return argument;
	return NULL;
}

static bool ends_have_argument(struct finder *finder, point_list *ends, const char *name)
{
	vec_each(end, ends)
		if (!end->kind->is_function && argument_named(finder, end, name))
			return true;
	return false;
}

/* The `status` of query__done must not lose to a global of that name, just because the span's start lacks it. */
static bool is_argument_of_end(const struct value_scope *scope, const char *name)
{
	struct finder *finder = scope->finder;
	point_list ends = { 0 };

	if (scope->carried)
		return false;
	if (scope->end)
		vec_push(finder->arena, &ends, *scope->end);
	if (!scope->sites->plan->is_complete)
		vec_each(probe, &finder->request->ends)
			(void)find_points(finder, probe, &ends);
	return ends_have_argument(finder, &ends, name);
}

static int fail_unknown_name(const struct value_scope *scope, const struct value_spec *value)
{
	struct near_matches near = { .wanted = value->name };
	struct arena *arena = scope->finder->arena;
	struct point *point = scope->point;
	const char *names = "";

	vec_each(argument, point_arguments(scope->finder, point)) {
		if (!argument->name)
			continue;
		near_matches_offer(&near, argument->name);
		names = arena_printf(arena, "%s%s%s", names, *names ? ", " : "", argument->name);
	}
	argument_list locals = point_locals(scope->finder, point);

	vec_each(local, &locals)
		if (local->name)
			near_matches_offer(&near, local->name);
	if (!near.count && point->file && !value->is_only_argument)
		near = *variables_near(scope->finder, point->file, value->name);
	error_set(STATUS_BAD_INPUT, "%s has no value named %s", point->name, value->name);
	if (*names)
		return fail_hint("%sIts arguments are: %s", near_matches_question(&near, arena), names);
	return fail_hint("%s%s", near_matches_question(&near, arena),
			 point->kind->naming_hint ?: "It has no arguments, and the target has no such variable");
}

static int access_variable(struct evaluation *evaluation, const struct found_variable *found, const char *text,
			   struct access *access)
{
	const struct value_scope *scope = &evaluation->scope;
	const struct point *point = scope->point;

	evaluation->pointer_size = binary_word_size(found->file->elf);
	*access = access_begin(&found->variable, evaluation->pointer_size, text);
	/* The address of a hit shows where its own file is loaded, in any process and with no help. */
	if (point && point->file == found->file && point->kind->code_label && !point->is_return)
		return 0;
	return variable_base_on_file(scope->sites, found->file, &access->fetch);
}

static const char *full_name(const struct value_spec *value, struct arena *arena)
{
	return value->source_file ? arena_printf(arena, "%s:%s", value->source_file, value->name) : value->name;
}

static int evaluate_watched(struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	struct found_variable found;

	if (variable_find(evaluation->scope.finder, full_name(value, evaluation->arena), &found.file, &found.variable))
		return -1;
	return access_variable(evaluation, arena_copy(evaluation->arena, &found, sizeof(found)), value->text, access);
}

static int evaluate_named(struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	const struct value_scope *scope = &evaluation->scope;
	struct point *point = scope->point;

	if (!point)
		return evaluate_watched(evaluation, value, access);
	const struct argument *argument =
		value->is_only_variable ? NULL : argument_named(scope->finder, point, value->name);

	if (argument)
		return access_argument(evaluation, argument_at(point, argument, evaluation->arena), value->text,
				       access);
	if (value->is_only_argument)
		return fail_unknown_name(scope, value);
	struct argument *local = arena_new(evaluation->arena, struct argument);

	if (!value->is_only_variable && point_find_local(scope->finder, point, value->name, local))
		return access_argument(evaluation, local, value->text, access);
	const struct application_value *defined =
		value->is_only_variable ? NULL : application_value_at(evaluation, value->name);

	if (defined)
		return evaluate_application_value(evaluation, defined, access);
	const struct found_variable *found =
		variable_search(scope->finder, point->file, full_name(value, evaluation->arena));

	if (found->error) {
		error_restore(STATUS_BAD_INPUT, found->error);
		return -1;
	}
	if (!found->file || (!value->is_only_variable && is_argument_of_end(scope, value->name)))
		return fail_unknown_name(scope, value);
	return access_variable(evaluation, found, value->text, access);
}

bool names_a_value(struct evaluation *evaluation, const char *name)
{
	const struct value_scope *scope = &evaluation->scope;
	struct point *point = scope->point;
	struct argument local;

	return (point &&
		(argument_named(scope->finder, point, name) || point_find_local(scope->finder, point, name, &local))) ||
	       (point && application_value_at(evaluation, name)) ||
	       variable_search(scope->finder, point ? point->file : NULL, name)->file;
}

static int evaluate_numbered(struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	struct argument *argument = arena_new(evaluation->arena, struct argument);
	struct finder *finder = evaluation->scope.finder;
	struct point *point = evaluation->scope.point;

	if (value->source == VALUE_RETVAL) {
		if (!point->is_return)
			return fail_input_hint("trace a function with --span, or use uretprobe: or fexit:",
					       "%s has no retval", point->name);
		*argument = point->kind->result(finder, point);
		return access_argument(evaluation, argument, value->text, access);
	}
	if (point_argument(finder, point, value->index, argument))
		return -1;
	return access_argument(evaluation, argument_at(point, argument, evaluation->arena), value->text, access);
}

static void evaluate_address(const struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	static struct type untyped = { .kind = TYPE_OPAQUE, .name = "an address" };
	struct access blank = scope_blank(evaluation);

	*access = access_constant(&blank, value->number, &untyped);
	access->is_in_memory = true;
}

static int evaluate_built_in(struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	static const struct {
		enum pk_source source;
		uint8_t size;
		bool is_signed;
	} built_ins[] = {
		[VALUE_DURATION] = { PK_FROM_DURATION, sizeof(uint64_t), false },
		[VALUE_PID] = { PK_FROM_PID, sizeof(pid_t), true },
		[VALUE_TID] = { PK_FROM_TID, sizeof(pid_t), true },
		[VALUE_CPU] = { PK_FROM_CPU, sizeof(int), true },
		[VALUE_UID] = { PK_FROM_UID, sizeof(uid_t), false },
		[VALUE_IP] = { PK_FROM_LOCATION, sizeof(uint64_t), false },
	};
	const struct point *point = evaluation->scope.point;
	struct access blank = scope_blank(evaluation);

	if (value->source == VALUE_IP && !point->kind->code_label)
		return fail_input_hint("use --by ip, or --within FUNCTION", "a sample's ip cannot be compared");
	*access = access_constant(
		&blank, value->source == VALUE_IP ? point->kind->code_label(point, evaluation->arena).value : 0,
		type_integer(built_ins[value->source].size, built_ins[value->source].is_signed));
	access->fetch.source = (uint8_t)built_ins[value->source].source;
	return 0;
}

int evaluate_name(struct evaluation *evaluation, const struct value_spec *value, struct access *access)
{
	switch (value->source) {
	case VALUE_NAMED:
		return evaluate_named(evaluation, value, access);
	case VALUE_ARGUMENT:
	case VALUE_RETVAL:
		return evaluate_numbered(evaluation, value, access);
	case VALUE_ADDRESS:
		evaluate_address(evaluation, value, access);
		return 0;
	case VALUE_COMM:
	case VALUE_STATE:
	case VALUE_STACK:
		return fail_input("%s cannot be part of another value", value->text);
	default:
		return evaluate_built_in(evaluation, value, access);
	}
}

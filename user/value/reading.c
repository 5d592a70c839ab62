#include "value/reading.h"

#include "base/error.h"
#include "base/log.h"
#include "value/names.h"
#include "value/present.h"

static void take_fetch(const struct evaluation *evaluation, const struct access *access, struct reading *reading)
{
	reading->fetch = access->fetch;
	reading->untyped_count = evaluation->untyped_count;
	if (access->fetch.source == PK_FROM_NOWHERE || evaluation->steps.unreadable) {
		reading->unreadable = evaluation->steps.unreadable ?: access->unavailable ?: "it does not fit one word";
		reading->fetch.source = PK_FROM_NOWHERE;
	} else {
		reading->steps = evaluation->steps.list;
	}
}

int read_object(struct evaluation *evaluation, struct access *access, struct reading *reading)
{
	*reading = (struct reading){ 0 };
	if (present(evaluation, access, &reading->column))
		return -1;
	take_fetch(evaluation, access, reading);
	reading->is_untyped = access->type->is_assumed && access->type->size > sizeof(int) && !access->is_hex &&
			      !(access->fetch.flags & PK_FETCH_TEXT) && !reading->unreadable;
	return 0;
}

static int read_any_object(struct evaluation *evaluation, struct access *access, struct reading *reading)
{
	if (!access->is_hex && !(access->fetch.flags & PK_FETCH_TEXT) && access_unwrap(access, evaluation->arena))
		return -1;
	if (!access_is_whole(access))
		return read_object(evaluation, access, reading);
	*reading = (struct reading){ .fetch = fetch_from(PK_FROM_LOCATION) };
	reading->fetch.max_length = read_whole(evaluation, access, &reading->fields, &reading->column);
	if (!reading->fields.count) {
		reading->fetch.source = PK_FROM_NOWHERE;
		reading->unreadable = evaluation->steps.unreadable ?: access->unavailable ?: "it has no field that can be read";
	}
	return 0;
}

void warn_of_untyped(const char *name)
{
	log_warning("%s has no debug information, so it is all 64 bits of its register, where an int of -1 is "
		    "4294967295; say which it is with %s:s32 or %s:s64",
		    name, name, name);
}

int read_argument(const struct value_scope *scope, size_t index, struct reading *reading)
{
	const struct argument *argument = &point_arguments(scope->finder, scope->point)->items[index];
	struct evaluation evaluation = evaluation_begin(scope);
	struct access access;

	if (access_argument(&evaluation, argument, "an argument", &access))
		return -1;
	return read_any_object(&evaluation, &access, reading);
}

/* The address at link time, under the name of the code there: the same in every process. */
static int read_ip(struct arena *arena, const struct point *point, struct reading *reading)
{
	if (!point->kind->code_label)
		return fail_input_hint("use --by ip, or --within FUNCTION", "a sample's ip cannot be compared");
	struct label label = point->kind->code_label(point, arena);

	reading->fetch = fetch_constant(label.value, false);
	reading->column.style = PROBEKIT_LABELLED;
	vec_push(arena, &reading->column.labels, label);
	return 0;
}

static void read_built_in(enum value_source source, struct reading *reading)
{
	static const struct {
		enum pk_source source;
		enum probekit_style style;
	} built_ins[] = {
		[VALUE_DURATION] = { PK_FROM_DURATION, PROBEKIT_NANOSECONDS },
		[VALUE_PID] = { PK_FROM_PID, PROBEKIT_DECIMAL },
		[VALUE_TID] = { PK_FROM_TID, PROBEKIT_DECIMAL },
		[VALUE_CPU] = { PK_FROM_CPU, PROBEKIT_DECIMAL },
		[VALUE_UID] = { PK_FROM_UID, PROBEKIT_DECIMAL },
		[VALUE_COMM] = { PK_FROM_COMM, PROBEKIT_TEXT },
		/* These two have stages of their own. */
		[VALUE_STATE] = { PK_FROM_NOWHERE, PROBEKIT_TEXT },
		[VALUE_STACK] = { PK_FROM_NOWHERE, PROBEKIT_STACK },
	};

	reading->fetch = fetch_from(built_ins[source].source);
	reading->fetch.max_length = source == VALUE_COMM ? COMM_SIZE - 1 : 0;
	reading->column.style = built_ins[source].style;
}

static int read_expression(const struct value_scope *scope, const struct value_spec *value, bool may_be_whole,
			   struct reading *reading)
{
	struct evaluation evaluation = evaluation_begin(scope);
	/* argN is always the plain number, so that it means the same with and without declarations. */
	bool is_plain = value->source == VALUE_ARGUMENT;
	/* That is a number even where it points to text, as it may be an error. */
	bool is_kernel_result = value->source == VALUE_RETVAL && scope->point->kind->is_in_kernel;
	struct access access;

	if (evaluate_whole(&evaluation, value, &access))
		return -1;
	access.is_number |= is_plain || is_kernel_result;
	if ((may_be_whole ? read_any_object : read_object)(&evaluation, &access, reading))
		return evaluation_blame(&evaluation, value);
	if (is_plain && reading->column.style == PROBEKIT_LABELLED)
		reading->column.style = PROBEKIT_DECIMAL;
	if (is_kernel_result) {
		reading->fetch.may_be_errno = reading->column.style == PROBEKIT_HEX && !access.is_hex;
		if (reading->column.style == PROBEKIT_DECIMAL)
			reading->column.style = PROBEKIT_ERRNO;
	}
	return 0;
}

static int read_any_value(const struct value_scope *scope, const struct value_spec *value, bool may_be_whole,
			  struct reading *reading)
{
	bool has_suffix = value->cast.size || value->cast.is_hex;

	*reading = (struct reading){ .column.is_known = true };
	switch (value->source) {
	case VALUE_IP:
		return has_suffix ? read_expression(scope, value, may_be_whole, reading)
				  : read_ip(scope->finder->arena, scope->point, reading);
	case VALUE_DURATION:
	case VALUE_PID:
	case VALUE_TID:
	case VALUE_CPU:
	case VALUE_UID:
		if (has_suffix)
			return read_expression(scope, value, may_be_whole, reading);
		/* fall through */
	case VALUE_COMM:
	case VALUE_STATE:
	case VALUE_STACK:
		read_built_in(value->source, reading);
		return 0;
	default:
		return read_expression(scope, value, may_be_whole, reading);
	}
}

int read_value(const struct value_scope *scope, const struct value_spec *value, struct reading *reading)
{
	return read_any_value(scope, value, false, reading);
}

int read_to_show(const struct value_scope *scope, const struct value_spec *value, struct reading *reading)
{
	return read_any_value(scope, value, true, reading);
}

/* What is not a scalar is carried by its address, and so is read at the end. */
int read_to_carry(const struct value_scope *scope, const struct value_spec *part, uint8_t slot, struct reading *reading,
		  struct carried *carried)
{
	struct evaluation evaluation = evaluation_begin(scope);
	struct access access;

	*reading = (struct reading){ 0 };
	if (evaluate_whole(&evaluation, part, &access) || access_unwrap(&access, evaluation.arena))
		return -1;
	bool is_by_address = access.is_in_memory && !access_is_scalar(&access);

	*carried = (struct carried){ part->text, access_constant(&access, slot, access.type) };
	carried->access.fetch.source = PK_FROM_SLOT;
	carried->access.is_in_memory = is_by_address;
	carried->access.is_kernel_type = access.is_kernel_type;
	/* A bit field keeps its width, by which C promotes it. */
	carried->access.bit_size = access.bit_size;
	if (is_by_address) {
		access.is_in_memory = false;
		access.type = untyped_word(access.fetch.pointer_size);
	}
	if (access_as_number(&access, (struct value_cast){ 0 }, &reading->column))
		return evaluation_blame(&evaluation, part);
	take_fetch(&evaluation, &access, reading);
	return 0;
}

struct pk_fetch store_steps(struct sites *sites, uint32_t site, const struct reading *reading)
{
	struct pk_fetch fetch = reading->fetch;

	fetch.first_step = (uint32_t)sites->plan->fetches.count;
	fetch.step_count = (uint8_t)reading->steps.count;
	vec_each(step, &reading->steps) {
		if (site == NO_SITE)
			vec_push(sites->arena, &sites->plan->fetches, *step);
		else
			site_add_fetch(sites, site, *step);
	}
	return fetch;
}

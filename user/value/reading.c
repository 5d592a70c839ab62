#include "value/reading.h"

#include <sys/param.h>

#include "base/error.h"
#include "base/log.h"
#include "base/match.h"
#include "base/text.h"

static struct access begin_at(const struct point *point, const struct argument *root, const char *text)
{
	struct access access =
		access_begin(root, point->file ? binary_word_size(point->file->elf) : sizeof(uint64_t), text);

	access.is_kernel_type = point->kind->is_in_kernel;
	if (point->kind->may_read_kernel && point->kind->may_read_kernel(point))
		access.fetch.flags |= PK_FETCH_KERNEL;
	return access;
}

static int read_declared_length(struct finder *finder, struct point *point, const struct argument *root,
				struct reading *reading)
{
	const struct argument *length = &point_arguments(finder, point)->items[root->length_index];
	struct access access = begin_at(point, length, "a string's length");
	struct column unused;

	if (access_as_number(&access, (struct value_cast){ 0 }, &unused))
		return -1;
	reading->has_length = true;
	reading->length = access.fetch;
	return 0;
}

static int read_text(struct finder *finder, struct point *point, const struct argument *root,
		     const struct value_spec *value, struct access *access, struct reading *reading)
{
	/* An explicit length overrides --strlen. */
	uint32_t max_length =
		value->length ? MIN(value->length, MAX_STRING_LENGTH) : (uint32_t)finder->request->string_length;

	if (access_as_text(access, max_length, &reading->column))
		return -1;
	if (value->length) {
		bool is_counted = access->fetch.flags & PK_FETCH_COUNTED;

		access->fetch.length = is_counted ? MIN(access->fetch.length, value->length) : value->length;
		access->fetch.flags |= PK_FETCH_COUNTED;
	}
	if (root->has_length && !value->steps.count && !value->length && !value->length_value)
		return read_declared_length(finder, point, root, reading);
	return 0;
}

static int read_from(struct finder *finder, struct point *point, const struct argument *root,
		     const struct value_spec *value, struct reading *reading)
{
	struct access access = begin_at(point, root, value->text);
	/* argN is always the plain number, so that it means the same with and without declarations. */
	bool is_plain = value->source == VALUE_ARGUMENT && !value->steps.count;
	bool has_cast = value->cast.size || value->cast.is_hex;
	/* That is a number even where it points to text, as it may be an error. */
	bool is_kernel_result = value->source == VALUE_RETVAL && point->kind->is_in_kernel && !value->steps.count;

	if (access_follow(&access, value, finder->arena))
		return -1;
	if (!value->is_string && !has_cast && access_unwrap(&access, finder->arena))
		return -1;
	if (value->is_string || (!is_plain && !is_kernel_result && !has_cast && access_is_string(&access))) {
		if (read_text(finder, point, root, value, &access, reading))
			return -1;
	} else if (access_as_number(&access, value->cast, &reading->column)) {
		return -1;
	}
	if (is_plain && reading->column.style == PROBEKIT_LABELLED)
		reading->column.style = PROBEKIT_DECIMAL;
	if (is_kernel_result) {
		access.fetch.may_be_errno = reading->column.style == PROBEKIT_HEX && !has_cast;
		if (reading->column.style == PROBEKIT_DECIMAL)
			reading->column.style = PROBEKIT_ERRNO;
	}
	reading->fetch = access.fetch;
	reading->is_untyped = access.type->is_assumed && access.type->size > sizeof(int) && !has_cast &&
			      !value->is_string && access.fetch.source != PK_FROM_NOWHERE;
	if (access.fetch.source == PK_FROM_NOWHERE)
		reading->unreadable =
			root->location.kind == LOCATION_UNAVAILABLE ? root->location.text : "it does not fit one word";
	return 0;
}

void warn_of_untyped(const char *name)
{
	log_warning("%s has no debug information, so it is all 64 bits of its register, where an int of -1 is "
		    "4294967295; say which it is with %s:s32 or %s:s64",
		    name, name, name);
}

int read_argument(struct finder *finder, struct point *point, size_t index, struct reading *reading)
{
	const struct argument *argument = &point_arguments(finder, point)->items[index];
	struct value_spec value = { .text = "an argument", .source = VALUE_NAMED };

	*reading = (struct reading){ 0 };
	return read_from(finder, point, argument, &value, reading);
}

static int find_named(struct finder *finder, struct point *point, const char *name, struct argument *found)
{
	struct near_matches near = { .wanted = name };
	const char *names = "";

	vec_each(argument, point_arguments(finder, point)) {
		if (!argument->name)
			continue;
		if (text_equals(argument->name, name)) {
			*found = *argument;
			return 0;
		}
		near_matches_offer(&near, argument->name);
		names = arena_printf(finder->arena, "%s%s%s", names, *names ? ", " : "", argument->name);
	}
	error_set(STATUS_BAD_INPUT, "%s has no value named %s", point->name, name);
	if (*names)
		return fail_hint("%sIts arguments are: %s", near_matches_question(&near, finder->arena), names);
	return fail_hint("%s", point->kind->naming_hint);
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

int read_value(struct finder *finder, struct point *point, const struct value_spec *value, struct reading *reading)
{
	struct argument root;

	*reading = (struct reading){ .column.is_known = true };
	if (point->is_return && (value->source == VALUE_ARGUMENT || value->source == VALUE_NAMED))
		return fail_input_hint("use retval, or the function's entry", "%s is gone when %s returns", value->text,
				       point->name);
	switch (value->source) {
	case VALUE_ARGUMENT:
		if (point_argument(finder, point, value->index, &root))
			return -1;
		break;
	case VALUE_NAMED:
		if (find_named(finder, point, value->name, &root))
			return -1;
		break;
	case VALUE_RETVAL:
		if (!point->is_return)
			return fail_input_hint("trace a function with --span, or use uretprobe: or fexit:",
					       "%s has no retval", point->name);
		root = point->kind->result(finder, point);
		break;
	case VALUE_IP:
		return read_ip(finder->arena, point, reading);
	default:
		read_built_in(value->source, reading);
		return 0;
	}
	return read_from(finder, point, &root, value, reading);
}

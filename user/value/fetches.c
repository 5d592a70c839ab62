/* How one value is read at one point. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/log.h"
#include "base/match.h"
#include "base/text.h"
#include "binary/elf/demangle.h"
#include "binary/elf/symbols.h"
#include "planner/planner.h"

#define SCRATCH_SLOT (PK_MAX_SLOTS - 1)

static struct access begin_at(const struct point *point, const struct argument *root, const char *text)
{
	struct access access =
		access_begin(root, point->file ? binary_word_size(point->file->elf) : sizeof(uint64_t), text);

	access.is_kernel_type = point->kind == POINT_KERNEL_FUNCTION;
	/* A system call's arguments are whatever the program chose, so they must not lead into the kernel. */
	if (point->kind == POINT_KERNEL_FUNCTION && !point->function->is_syscall_wrapper)
		access.fetch.flags |= PK_FETCH_KERNEL;
	return access;
}

static int read_declared_length(struct planner *planner, struct point *point, const struct argument *root,
				struct reading *reading)
{
	const struct argument *length = &point_arguments(planner->finder, point)->items[root->length_index];
	struct access access = begin_at(point, length, "a string's length");
	struct column unused;

	if (access_as_number(&access, (struct value_cast){ 0 }, &unused))
		return -1;
	reading->has_length = true;
	reading->length = access.fetch;
	return 0;
}

static int read_text(struct planner *planner, struct point *point, const struct argument *root,
		     const struct value_spec *value, struct access *access, struct reading *reading)
{
	/* A length that is spelled out is a wish for that much, whatever --strlen says. */
	uint32_t max_length =
		value->length ? MIN(value->length, MAX_STRING_LENGTH) : (uint32_t)planner->request->string_length;

	if (access_as_text(access, max_length, &reading->column))
		return -1;
	if (value->length) {
		bool is_counted = access->fetch.flags & PK_FETCH_COUNTED;

		access->fetch.length = is_counted ? MIN(access->fetch.length, value->length) : value->length;
		access->fetch.flags |= PK_FETCH_COUNTED;
	}
	if (root->has_length && !value->steps.count && !value->length && !value->length_value)
		return read_declared_length(planner, point, root, reading);
	return 0;
}

static int read_from(struct planner *planner, struct point *point, const struct argument *root,
		     const struct value_spec *value, struct reading *reading)
{
	struct access access = begin_at(point, root, value->text);
	/* argN is always the plain number, so that it means the same with and without declarations. */
	bool is_plain = value->source == VALUE_ARGUMENT && !value->steps.count;
	bool has_cast = value->cast.size || value->cast.is_hex;
	/* That is a number even where it points to text, as it may be an error. */
	bool is_kernel_result =
		value->source == VALUE_RETVAL && point->kind == POINT_KERNEL_FUNCTION && !value->steps.count;

	if (access_follow(&access, value, planner->arena))
		return -1;
	if (!value->is_string && !has_cast && access_unwrap(&access, planner->arena))
		return -1;
	if (value->is_string || (!is_plain && !is_kernel_result && !has_cast && access_is_string(&access))) {
		if (read_text(planner, point, root, value, &access, reading))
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

int read_argument(struct planner *planner, struct point *point, size_t index, struct reading *reading)
{
	const struct argument *argument = &point_arguments(planner->finder, point)->items[index];
	struct value_spec value = { .text = "an argument", .source = VALUE_NAMED };

	*reading = (struct reading){ 0 };
	return read_from(planner, point, argument, &value, reading);
}

static int find_named(struct planner *planner, struct point *point, const char *name, struct argument *found)
{
	struct near_matches near = { .wanted = name };
	const char *names = "";

	vec_each(argument, point_arguments(planner->finder, point)) {
		if (!argument->name)
			continue;
		if (text_equals(argument->name, name)) {
			*found = *argument;
			return 0;
		}
		near_matches_offer(&near, argument->name);
		names = arena_printf(planner->arena, "%s%s%s", names, *names ? ", " : "", argument->name);
	}
	error_set(STATUS_BAD_INPUT, "%s has no value named %s", point->name, name);
	if (*names)
		return fail_hint("%sIts arguments are: %s", near_matches_question(&near, planner->arena), names);
	if (point->kind == POINT_SAMPLE || point->kind == POINT_OFF_CPU)
		return fail_hint("A sample has pid, tid, cpu, uid, comm, state and stack");
	return fail_hint("Its arguments have no names: use arg0, arg1 and so on%s",
			 point->kind == POINT_MARKER ? ", or declare them with --provider FILE.d" : "");
}

/* The address at link time, under the name of the code there: the same in every process. */
static int read_ip(struct planner *planner, const struct point *point, struct reading *reading)
{
	struct label label = { point->function ? point->function->address : point->address, point->name };

	if (!point->file && !point->function)
		return fail_input_hint("use --by ip, or --within FUNCTION", "a sample's ip cannot be compared");
	if (point->file && point->kind == POINT_MARKER) {
		const struct symbol *symbol = binary_function_at(point->file->elf, point->address);

		label.name = symbol ? arena_printf(planner->arena, "%s+%#" PRIx64,
						   demangle(symbol->name, DEMANGLE_NAME, planner->arena),
						   point->address - symbol->address)
				    : arena_printf(planner->arena, "%#" PRIx64, point->address);
	}
	reading->fetch = fetch_constant(label.value, false);
	reading->column.style = PROBEKIT_LABELLED;
	vec_push(planner->arena, &reading->column.labels, label);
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

int read_value(struct planner *planner, struct point *point, const struct value_spec *value, struct reading *reading)
{
	struct argument root;

	*reading = (struct reading){ .column.is_known = true };
	if (point->is_return && (value->source == VALUE_ARGUMENT || value->source == VALUE_NAMED))
		return fail_input_hint("use retval, or the function's entry", "%s is gone when %s returns", value->text,
				       point->name);
	switch (value->source) {
	case VALUE_ARGUMENT:
		if (point_argument(planner->finder, point, value->index, &root))
			return -1;
		break;
	case VALUE_NAMED:
		if (find_named(planner, point, value->name, &root))
			return -1;
		break;
	case VALUE_RETVAL:
		if (!point->is_return)
			return fail_input_hint("trace a function with --span, or use uretprobe: or fexit:",
					       "%s has no retval", point->name);
		root = point_result(planner->finder, point);
		break;
	case VALUE_IP:
		return read_ip(planner, point, reading);
	default:
		read_built_in(value->source, reading);
		return 0;
	}
	return read_from(planner, point, &root, value, reading);
}

uint32_t add_fetch(struct planner *planner, uint32_t site, struct pk_fetch fetch)
{
	struct draft *draft = &planner->drafts.items[site];

	if (fetch.base != NO_REGISTER)
		draft->registers |= 1ULL << fetch.base;
	if (fetch.index != NO_REGISTER)
		draft->registers |= 1ULL << fetch.index;
	vec_push(planner->arena, &planner->plan->fetches, fetch);
	return (uint32_t)planner->plan->fetches.count - 1;
}

int64_t add_lone_fetch(struct planner *planner, uint32_t site, struct point *point, const struct value_spec *value,
		       uint32_t max_length, struct column *column)
{
	struct reading reading, length;

	if (value->source == VALUE_STATE || value->source == VALUE_STACK || value->source == VALUE_DURATION)
		return fail_input_hint("use an argument or retval", "%s cannot be a mark or a --match key",
				       value->text);
	if (read_value(planner, point, value, &reading))
		return -1;
	if (reading.column.style == PROBEKIT_FLOAT || reading.column.style == PROBEKIT_DOUBLE)
		return fail_input_hint("use an integer or a string", "%s of %s is a float", value->text, point->name);
	if (reading.unreadable)
		log_warning("%s of %s cannot be read: %s", value->text, point->name, reading.unreadable);
	if (value->length_value) {
		if (read_value(planner, point, value->length_value, &length))
			return -1;
		reading.has_length = true;
		reading.length = length.fetch;
	}
	if (reading.has_length) {
		reading.fetch.length_slot = reading.length.slot = SCRATCH_SLOT;
		add_fetch(planner, site, reading.length);
		planner->most_slots = PK_MAX_SLOTS;
	}
	reading.fetch.max_length = MIN(reading.fetch.max_length, max_length);
	*column = reading.column;
	return add_fetch(planner, site, reading.fetch);
}

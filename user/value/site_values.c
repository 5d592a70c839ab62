#include "value/site_values.h"

#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/log.h"
#include "base/match.h"
#include "base/text.h"
#include "probe/entry_arguments.h"
#include "value/late.h"

#define MAX_UNREADABLE_WARNINGS 3

struct site_values {
	struct values *all;
	uint32_t site;
	struct point *point;
	struct value_scope scope;
	fetch_list fetches; /* these must be side by side in the plan, so they wait until all their steps are in it */
	struct column columns[PK_MAX_SLOTS];
	uint32_t next_slot; /* after those that all probes share */
	uint32_t text_size;
};

static bool is_float(enum probekit_style style)
{
	return style == PROBEKIT_FLOAT || style == PROBEKIT_DOUBLE;
}

/* A glob can match thousands of kernel functions, and many of those return nothing. */
static void warn_of_unreadable(const struct site_values *values, const char *name, const char *reason)
{
	if (!values->point->kind->is_in_kernel || values->all->unreadable_warnings++ < MAX_UNREADABLE_WARNINGS ||
	    log_is_verbose())
		log_warning("%s of %s cannot be read: %s", name, values->point->name, reason);
	else
		log_warning("more values of other functions cannot be read: -v lists them");
}

static int take_own_slot(struct site_values *values)
{
	uint32_t limit = values->all->sites->plan->is_complete ? values->all->sites->plan->settings.slot_count
							       : PK_MAX_SLOTS - 1;

	if (values->next_slot >= limit)
		return fail_input_hint("choose some with --print", "%s has too many values", values->point->name);
	return (int)values->next_slot++;
}

static void add_fetch(struct site_values *values, uint8_t slot, const struct reading *reading)
{
	struct pk_fetch fetch = store_steps(values->all->sites, values->site, reading);

	fetch.slot = slot;
	vec_push(values->all->finder->arena, &values->fetches, fetch);
}

static void add_reading(struct site_values *values, uint8_t slot, const struct reading *reading)
{
	if (reading->fetch.source == PK_FROM_NOWHERE)
		return;
	values->text_size += reading->fetch.max_length;
	if (!reading->fields.count)
		add_fetch(values, slot, reading);
	vec_each(field, &reading->fields)
		add_fetch(values, slot, &(struct reading){ .fetch = field->fetch, .steps = field->steps });
}

static bool comes_at_end(const struct values *all, const struct slot *slot)
{
	return slot->kind == SLOT_WEIGHT || value_comes_at_end(all->finder->request, slot->value);
}

/* Only the left side's type shows whether this operand is an enumerator, so the end may have to look again. */
static bool is_compared_at_end(const struct values *all, const struct slot *slot)
{
	return slot->kind == SLOT_OPERAND && comes_at_end(all, &all->slots->list.items[slot->related]);
}

/* A return probe that needs its entry's arguments still reads a global when it fires. */
static bool waits_for_return(const struct values *all, struct point *point, const struct slot *slot)
{
	return !all->finder->request->spans && point->kind->is_function && value_uses(slot->value, VALUE_NAMED) &&
	       !value_reads_arguments(all->finder, point, slot->value);
}

static int read_operand(struct site_values *values, const struct slot *slot, struct reading *reading)
{
	const char *word = slot->comparison->operand.text;
	const struct column *left = &values->columns[slot->related];

	*reading = (struct reading){ .column.is_known = true };
	vec_each(label, &left->labels) {
		if (text_equals(label->name, word)) {
			reading->fetch = fetch_constant(label->value, true);
			return 0;
		}
	}
	int error_number =
		left->style == PROBEKIT_ERRNO || (left->style == PROBEKIT_HEX && values->point->kind->is_in_kernel)
			? errno_named(word + (word[0] == '-'))
			: 0;

	if (error_number) {
		reading->fetch = fetch_constant(0 - (uint64_t)error_number, true);
		return 0;
	}
	if (!slot->value || left->style == PROBEKIT_TEXT)
		return fail_input("%s is not a number", word);
	if (read_value(&values->scope, slot->value, reading))
		return -1;
	if (reading->column.style == PROBEKIT_TEXT || is_float(reading->column.style)) {
		error_set(STATUS_BAD_INPUT, "%s is not a whole number", word);
		return value_blame(slot->value);
	}
	return 0;
}

static int read_carried(struct site_values *values, const struct slot *slot, struct reading *reading)
{
	struct values *all = values->all;
	struct carried carried;

	if (read_to_carry(&values->scope, slot->value, (uint8_t)(slot - all->slots->list.items), reading, &carried))
		return -1;
	vec_each(earlier, &all->carried)
		if (text_equals(earlier->text, carried.text) &&
		    !text_equals(earlier->access.type->name, carried.access.type->name))
			return fail_input_hint("cast it to one type",
					       "%s has different types at the starts of one span", carried.text);
	vec_push(all->finder->arena, &all->carried, carried);
	return 0;
}

static int check_style(const struct slot *slot, enum probekit_style style, const struct point *point)
{
	if ((slot->purposes & FOR_ARITHMETIC) && style == PROBEKIT_TEXT)
		return fail_input_hint("to count by it, use --by", "%s is text, not a number", slot->value->text);
	if ((slot->purposes & (FOR_ARITHMETIC | FOR_FILTER)) && is_float(style))
		return fail_input_hint("the kernel has no floating point: use it with --print or --by",
				       "%s of %s is a float", slot->value->text, point->name);
	return 0;
}

static int read_slot(struct site_values *values, const struct slot *slot, struct reading *reading)
{
	struct values *all = values->all;
	const struct point *point = values->point;

	*reading = (struct reading){ .column.is_known = true };
	switch (slot->kind) {
	case SLOT_OPERAND:
		return read_operand(values, slot, reading);
	case SLOT_CARRIED:
		return read_carried(values, slot, reading);
	case SLOT_IP_TEST:
		if (!point->kind->code_label)
			return read_value(&values->scope, &slot->comparison->value, reading);
		reading->fetch = fetch_constant(glob_matches(slot->comparison->operand.text, point->name), false);
		return 0;
	case SLOT_WEIGHT:
		reading->fetch =
			fetch_from(site_numbered(all->sites, values->site)->flags & PK_SITE_OFF_CPU ? PK_FROM_DURATION
												    : PK_FROM_WEIGHT);
		reading->column.style =
			all->finder->request->sampled->is_clock ? PROBEKIT_NANOSECONDS : PROBEKIT_DECIMAL;
		return 0;
	default:
		break;
	}
	bool is_only_shown = !(slot->purposes & (FOR_ARITHMETIC | FOR_FILTER));

	if ((is_only_shown ? read_to_show : read_value)(&values->scope, slot->value, reading) ||
	    late_values_check(all->sites->plan, reading, slot->value->text))
		return -1;
	if ((slot->purposes & FOR_ARITHMETIC) && reading->column.style == PROBEKIT_FLAGS)
		reading->column.style = PROBEKIT_LABELLED;
	return check_style(slot, reading->column.style, point) ? value_blame(slot->value) : 0;
}

static bool have_same_nodes(const label_list *one, const label_list *other)
{
	for (size_t i = 0; i < one->count && i < other->count; i++)
		if (one->items[i].value != other->items[i].value ||
		    !text_equals(one->items[i].name, other->items[i].name))
			return false;
	return one->count == other->count;
}

static bool are_stored_alike(const struct column *one, const struct column *other)
{
	if (one->style == PROBEKIT_FIELDS || other->style == PROBEKIT_FIELDS)
		return one->style == other->style && have_same_nodes(&one->labels, &other->labels);
	return one->style == other->style || (!is_float(one->style) && !is_float(other->style) &&
					      one->style != PROBEKIT_TEXT && other->style != PROBEKIT_TEXT);
}

/* A probe has one format for decoding each key, so all of its sites must store the key in that format. */
static int settle_key_column(struct column *settled, const struct column *column, const struct slot *slot,
			     struct arena *arena)
{
	if (!settled->is_known) {
		*settled = (struct column){ .is_known = true, .style = column->style };
		settled->is_kernel_code = column->is_kernel_code;
	} else if (!are_stored_alike(settled, column)) {
		return fail_input("%s has different types at the sites of one probe", slot->value->text);
	} else if (slot->value->source != VALUE_IP) {
		return 0;
	}
	vec_each(label, &column->labels)
		vec_push(arena, &settled->labels, *label);
	return 0;
}

static int settle_key_columns(struct site_values *values, uint32_t number, const struct column *column, bool is_end)
{
	struct values *all = values->all;
	struct schema *schema = &all->sites->plan->schema;
	const struct pk_site *site = &all->sites->plan->sites.items[values->site];
	/* An --end closes the spans of every probe; any other end is numbered as its probe is. */
	bool is_for_all = is_end && all->finder->request->ends.count;
	size_t first = is_for_all ? 0 : is_end && !(site->flags & PK_SITE_OFF_CPU) ? site->ended_pair : site->probe;

	for (uint32_t key = 0; key < schema->key_count; key++)
		for (size_t probe = first;
		     all->slots->of_keys[key] == number && probe < (is_for_all ? schema->probes.count : first + 1);
		     probe++)
			if (settle_key_column(&schema->probes.items[probe].keys[key], column,
					      &all->slots->list.items[number], all->finder->arena))
				return -1;
	return 0;
}

static void record_success(struct slot *slot, const struct reading *reading)
{
	slot->is_valid_somewhere = true;
	slot->is_text_somewhere |= reading->column.style == PROBEKIT_TEXT;
	slot->is_signed_somewhere |= (reading->fetch.flags & PK_FETCH_SIGNED) || reading->fetch.may_be_errno;
	slot->is_untyped_somewhere |= reading->is_untyped;
	slot->max_text = MAX(slot->max_text, reading->fetch.max_length);
	if (!slot->first_column.is_known)
		slot->first_column = reading->column;
}

/* A value that this probe lacks is unreadable here. Whether that is an error is known once all probes are planned. */
static int fill_slot(struct site_values *values, uint32_t number, bool is_end)
{
	struct values *all = values->all;
	struct slot *slot = &all->slots->list.items[number];
	struct reading reading;

	if (read_slot(values, slot, &reading) || settle_key_columns(values, number, &reading.column, is_end)) {
		if (!slot->first_error)
			slot->first_error = arena_strdup(all->finder->arena, error_text());
		return slot->kind == SLOT_IP_TEST ? -1 : 0;
	}
	if (reading.unreadable && (slot->purposes || slot->kind == SLOT_CARRIED) && slot->value)
		warn_of_unreadable(values, slot->value->text, reading.unreadable);
	if (reading.is_untyped && (slot->purposes & FOR_ARITHMETIC) && slot->value)
		warn_of_untyped(slot->value->text);
	if (reading.untyped_count)
		warn_of_untyped(reading.untyped_count);
	if (is_end && !(all->slots_from_start >> number & 1) && !slot->is_valid_somewhere)
		slot->first_error = NULL;
	if (!is_end)
		all->slots_from_start |= 1ULL << number;
	record_success(slot, &reading);
	values->columns[number] = reading.column;
	add_reading(values, (uint8_t)number, &reading);
	return 0;
}

static void show(struct values *all, struct view *view, const char *name, uint8_t slot, struct column column)
{
	vec_push(all->finder->arena, &view->names, name);
	vec_push(all->finder->arena, &view->values, (struct shown_value){ slot, column });
}

static bool is_a_length(const argument_list *arguments, size_t index)
{
	vec_each(argument, arguments)
		if (argument->has_length && argument->length_index == index)
			return true;
	return false;
}

static int show_own_arguments(struct site_values *values, struct view *view)
{
	struct values *all = values->all;
	const argument_list *arguments = point_arguments(all->finder, values->point);

	/* A tracepoint can have more fields than argN can number. */
	for (size_t i = 0; i < arguments->count && (i < MAX_ARGUMENTS || values->point->tracepoint); i++) {
		const char *name = arguments->items[i].name;
		struct reading reading;

		if (is_a_length(arguments, i))
			continue;
		if (!name)
			name = arena_printf(all->finder->arena, "arg%zu", i);
		else if (value_name_is_reserved(name))
			name = arena_printf(all->finder->arena, "args.%s", name);
		if (read_argument(&values->scope, i, &reading))
			reading = (struct reading){ .unreadable = "it is not a number or a string" };
		if (reading.unreadable)
			warn_of_unreadable(values, name, reading.unreadable);
		int slot = take_own_slot(values);

		if (slot < 0)
			return -1;
		add_reading(values, (uint8_t)slot, &reading);
		show(all, view, name, (uint8_t)slot, reading.column);
	}
	return 0;
}

static struct value_scope scope_at_end(struct values *all, struct point *end)
{
	return (struct value_scope){ all->finder, all->sites, end, .carried = &all->carried };
}

/* A span is decoded by its start's view, which therefore also needs the types of what the end reads. */
static int make_view(struct site_values *values, struct point *end, struct view *view)
{
	struct values *all = values->all;

	view->is_return = end && !all->finder->request->spans;
	view->may_overlap =
		all->finder->request->match.count || (values->point->is_go && !all->finder->request->graphs);
	if (!all->finder->request->printed.count && !values->point->is_return && !view->is_return &&
	    show_own_arguments(values, view))
		return -1;
	vec_each(printed, &all->slots->printed) {
		const struct slot *slot = &all->slots->list.items[printed->slot];
		bool is_at_end = end && !values->columns[printed->slot].is_known;
		struct value_scope scope = is_at_end ? scope_at_end(all, end) : values->scope;
		struct reading reading;
		bool is_readable = read_to_show(&scope, slot->value, &reading) == 0 && !reading.unreadable;

		/* A retval that nobody asked for is left out where there is none. */
		if (is_readable || (slot->purposes & FOR_SHOWING))
			show(all, view, printed->name, printed->slot, reading.column);
	}
	return 0;
}

static struct pk_fetches finish(struct site_values *values)
{
	struct values *all = values->all;
	struct pk_fetches fetches = { (uint32_t)all->sites->plan->fetches.count, (uint32_t)values->fetches.count };

	vec_each(fetch, &values->fetches)
		site_add_fetch(all->sites, values->site, *fetch);
	all->most_fetches = MAX(all->most_fetches, fetches.count);
	all->most_slots = MAX(all->most_slots, values->next_slot);
	all->most_text = MAX(all->most_text, values->text_size);
	return fetches;
}

int plan_start_values(struct values *all, uint32_t site, struct point *point, struct point *end)
{
	struct site_values values = { all,
				      site,
				      point,
				      { all->finder, all->sites, point, .end = end },
				      .next_slot = (uint32_t)all->slots->list.count };
	struct plan *plan = all->sites->plan;
	bool is_span = plan->sites.items[site].roles & PK_ROLE_SPAN_START;
	struct view view = { 0 };

	if (!all->finder->request->ends.count) {
		all->slots_from_start = 0;
		all->carried.count = 0;
	}
	for (uint32_t number = 0; number < all->slots->list.count; number++) {
		struct slot *slot = &all->slots->list.items[number];

		if (is_span ? comes_at_end(all, slot) : slot->kind == SLOT_CARRIED)
			continue;
		if (is_span && waits_for_return(all, point, slot) &&
		    (slot->kind != SLOT_OPERAND || is_compared_at_end(all, slot)))
			continue;
		/* A profile may filter its waits by it, and a sample's is then 0. See planner/wall.c. */
		if (value_uses(slot->value, VALUE_DURATION) && !all->finder->request->sampled)
			return fail_input_hint("add --span", "%s has no duration: it is a single moment", point->name);
		if (fill_slot(&values, number, false))
			return -1;
	}
	if (request_streams(all->finder->request)) {
		if (make_view(&values, end, &view))
			return -1;
		plan->sites.items[site].view = (uint32_t)plan->schema.views.count;
		vec_push(all->finder->arena, &plan->schema.views, view);
	}
	plan->sites.items[site].values = finish(&values);
	return 0;
}

int plan_end_values(struct values *all, uint32_t site, struct point *point)
{
	struct site_values values = { all, site, point, .scope = scope_at_end(all, point) };

	for (uint32_t number = 0; number < all->slots->list.count; number++) {
		const struct slot *slot = &all->slots->list.items[number];
		/* A name that the start lacks may be the end marker's: the status of query__done. */
		bool may_be_named_here = !point->kind->is_function && point->kind->declare_arguments &&
					 (slot->kind == SLOT_OPERAND ||
					  (slot->kind == SLOT_VALUE && value_uses(slot->value, VALUE_NAMED)));
		bool is_left = !(all->slots_from_start >> number & 1) &&
			       (may_be_named_here || is_compared_at_end(all, slot) ||
				(slot->kind != SLOT_CARRIED && waits_for_return(all, point, slot)));

		if ((comes_at_end(all, slot) || is_left) && fill_slot(&values, number, true))
			return -1;
	}
	all->sites->plan->sites.items[site].end_values = finish(&values);
	return 0;
}

int64_t add_lone_fetch(struct values *all, uint32_t site, struct point *point, const struct value_spec *value,
		       struct column *column)
{
	struct value_scope scope = { all->finder, all->sites, .point = point };
	struct reading reading;

	if (value->source == VALUE_STATE || value->source == VALUE_STACK || value_uses(value, VALUE_DURATION))
		return fail_input_hint("use an argument or retval", "%s cannot be a mark or a --match key",
				       value->text);
	if (value->column_name)
		return fail_input("%s= names a column, which only --print and --by have", value->column_name);
	if (read_value(&scope, value, &reading) || late_values_check(all->sites->plan, &reading, value->text))
		return -1;
	if (is_float(reading.column.style))
		return fail_input_hint("use an integer or a string", "%s of %s is a float", value->text, point->name);
	if (reading.unreadable)
		log_warning("%s of %s cannot be read: %s", value->text, point->name, reading.unreadable);
	*column = reading.column;
	return site_add_fetch(all->sites, site, store_steps(all->sites, site, &reading));
}

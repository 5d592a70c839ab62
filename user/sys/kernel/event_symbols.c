/*
 * A print format is C, which libtraceevent turns into a tree. Names are taken only where they describe the field
 * itself: those of `REC->ioprio >> 13` would be wrong for ioprio.
 */
#include "sys/kernel/event_symbols.h"

#include <event-parse.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* What libtraceevent makes of the null pointer that ends some tables. */
#define NULL_NAME "0"

struct search {
	const char *field;
	struct type *type;
	struct arena *arena;
	const char *zero_name; /* what is printed in place of an empty set of flags */
};

static bool is_operator(const struct tep_print_arg *node, const char *spelling)
{
	return node && node->type == TEP_PRINT_OP && text_equals(node->op.op, spelling);
}

static const struct tep_print_arg *without_casts(const struct tep_print_arg *node)
{
	while (node && node->type == TEP_PRINT_TYPE)
		node = node->typecast.item;
	return node;
}

static bool is_field(const struct search *search, const struct tep_print_arg *node)
{
	node = without_casts(node);
	return node && node->type == TEP_PRINT_FIELD && text_equals(node->field.name, search->field);
}

static bool is_field_or_its_bits(const struct search *search, const struct tep_print_arg *node)
{
	node = without_casts(node);
	return is_field(search, is_operator(node, "&") ? node->op.left : node);
}

/* False for an enumerator that the kernel has not replaced by its number. */
static bool parse_number(const char *text, uint64_t *value)
{
	char *end;

	*value = strtoull(text, &end, 0);
	return end > text && !end[strspn(end, "uUlL")];
}

/* Only the operators that masks are made with. */
static bool evaluate(const struct tep_print_arg *node, uint64_t *value)
{
	uint64_t left, right;

	node = without_casts(node);
	if (node && node->type == TEP_PRINT_ATOM)
		return parse_number(node->atom.atom, value);
	if (!node || node->type != TEP_PRINT_OP || !evaluate(node->op.left, &left) || !evaluate(node->op.right, &right))
		return false;
	if (is_operator(node, "|"))
		*value = left | right;
	else if (is_operator(node, "+"))
		*value = left + right;
	else if (is_operator(node, "<<") && right < 64)
		*value = left << right;
	else
		return false;
	return true;
}

/* A label holds the value as it is read: cut to the field's size, and sign-extended. */
static void add_label(const struct search *search, uint64_t value, const char *name)
{
	unsigned unused = 64 - 8 * (unsigned)search->type->size;

	value = search->type->is_signed ? (uint64_t)((int64_t)(value << unused) >> unused) : value << unused >> unused;
	if (*name && !label_name(&search->type->enumerators, value))
		vec_push(search->arena, &search->type->enumerators,
			 (struct label){ value, arena_strdup(search->arena, name) });
}

static void add_labels(const struct search *search, const struct tep_print_flag_sym *symbols)
{
	for (uint64_t value; symbols; symbols = symbols->next)
		if (symbols->value && symbols->str && !text_equals(symbols->str, NULL_NAME) &&
		    parse_number(symbols->value, &value))
			add_label(search, value, symbols->str);
}

static const char *text_of(const struct tep_print_arg *node)
{
	return node && node->type == TEP_PRINT_ATOM ? node->atom.atom : NULL;
}

/* sched_switch prints `state & MASK ? __print_flags(...) : "R"`, and after it `state & PREEMPTED ? "+" : ""`. */
static void look_at_choice(struct search *search, const struct tep_print_arg *condition,
			   const struct tep_print_arg *if_set, const struct tep_print_arg *if_clear)
{
	uint64_t bit;

	if (!is_field_or_its_bits(search, condition) || !if_set || !text_of(if_clear))
		return;
	if (if_set->type == TEP_PRINT_FLAGS && is_field_or_its_bits(search, if_set->flags.field)) {
		search->zero_name = text_of(if_clear);
		add_label(search, 0, search->zero_name);
	} else if (search->zero_name && text_of(if_set) && !*text_of(if_clear) && is_operator(condition, "&") &&
		   evaluate(condition->op.right, &bit)) {
		add_label(search, bit, arena_printf(search->arena, "%s%s", search->zero_name, text_of(if_set)));
	}
}

static void find_names(struct search *search, const struct tep_print_arg *node)
{
	node = without_casts(node);
	if (!node)
		return;
	if (node->type == TEP_PRINT_SYMBOL && is_field(search, node->symbol.field)) {
		add_labels(search, node->symbol.symbols);
	} else if (node->type == TEP_PRINT_FLAGS && is_field_or_its_bits(search, node->flags.field)) {
		add_labels(search, node->flags.flags);
		search->type->is_flags = search->type->enumerators.count > 0;
	} else if (node->type == TEP_PRINT_OP) {
		if (is_operator(node, "?") && is_operator(node->op.right, ":"))
			look_at_choice(search, node->op.left, node->op.right->op.left, node->op.right->op.right);
		find_names(search, node->op.right);
		find_names(search, node->op.left);
	}
}

/* The rest of printk's format, from the letter of the first conversion that takes the field itself; or "". */
static const char *conversion_of(const struct search *search, const struct tep_print_fmt *print)
{
	const struct tep_print_arg *argument = print->args;

	for (const char *at = strchr(print->format, '%'); at && argument; at = strchr(at, '%')) {
		if (*++at == '%') {
			at++;
			continue;
		}
		for (; argument && *at && strchr("-+ #.*0123456789", *at); at++)
			argument = *at == '*' ? argument->next : argument;
		if (is_field(search, argument))
			return at;
		argument = argument ? argument->next : NULL;
	}
	return "";
}

/* %pI4, %pI6 and %pIS are IP addresses, and %ps and %pS are code. An unsigned long under %p stands for a pointer. */
static void apply_conversion(const char *conversion, struct type *type)
{
	if (*conversion != 'p')
		return;
	if (type->kind == TYPE_ARRAY) {
		type->is_ip_address = type->size && (conversion[1] == 'I' || conversion[1] == 'i');
	} else if (type->size == sizeof(void *)) {
		type->kind = TYPE_POINTER;
		type->is_signed = false;
		type->is_kernel_code = conversion[1] == 's' || conversion[1] == 'S';
	}
}

void event_symbols_apply(const struct tep_event *event, const char *field, struct type *type, struct arena *arena)
{
	struct search search = { field, type, arena, NULL };

	apply_conversion(conversion_of(&search, &event->print_fmt), type);
	for (const struct tep_print_arg *node = event->print_fmt.args; node && type->kind == TYPE_INTEGER;
	     node = node->next)
		find_names(&search, node);
}

/*
 * The kernel replaces only the enumerators that were declared with TRACE_DEFINE_ENUM(). libtraceevent takes any other
 * for 0 in an expression, and would so give a bit the name of another.
 */
#include "sys/kernel/event_enumerators.h"

#include <bpf/btf.h>
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "sys/kernel/btf.h"

#define NAMELESS_ENTRY "{ 0, \"\""

typedef VEC(char) char_list;

static void append(char_list *text, const char *more, size_t length, struct arena *arena)
{
	for (size_t i = 0; i < length; i++)
		vec_push(arena, text, more[i]);
}

/* A string, a word, a number with its suffix, or else one character. */
static size_t token_length(const char *at)
{
	size_t length = 0;

	if (*at == '"') {
		for (length = 1; at[length] && at[length] != '"'; length++)
			length += at[length] == '\\' && at[length + 1];
		return length + (at[length] == '"');
	}
	while (isalnum((unsigned char)at[length]) || at[length] == '_')
		length++;
	return length ?: 1;
}

size_t call_length(const char *call)
{
	const char *at = call;

	for (int depth = 0; *at; at += token_length(at)) {
		depth += (*at == '(') - (*at == ')');
		if (*at == ')' && depth <= 0)
			return (size_t)(at + 1 - call);
	}
	return (size_t)(at - call);
}

/* The words in lower case are the types of casts. */
static bool is_enumerator(const char *token, size_t length)
{
	for (size_t i = 0; (isalpha((unsigned char)*token) || *token == '_') && i < length; i++)
		if (isupper((unsigned char)token[i]))
			return true;
	return false;
}

const char *resolve_enumerators(const char *format, const struct enumerator_source *source, struct arena *arena)
{
	char_list text = { 0 };
	size_t entry_start = 0;
	bool is_in_value = false, is_unknown = false;

	for (size_t length; *format; format += length) {
		const char *number = NULL;
		uint64_t value;

		length = token_length(format);
		if (*format == '{') {
			entry_start = text.count;
			is_in_value = true;
			is_unknown = false;
		} else if (*format == '}' && is_unknown) {
			text.count = entry_start;
			append(&text, NAMELESS_ENTRY, strlen(NAMELESS_ENTRY), arena);
			is_in_value = is_unknown = false;
		} else if (strchr(",;}", *format)) {
			is_in_value = false;
		} else if (is_in_value && is_enumerator(format, length)) {
			if (source->find(source->context, arena_printf(arena, "%.*s", (int)length, format), &value))
				number = arena_printf(arena, "%" PRId64, (int64_t)value);
			is_unknown |= !number;
		}
		append(&text, number ?: format, number ? strlen(number) : length, arena);
	}
	append(&text, "", 1, arena);
	return text.items;
}

static uint64_t value_of(const struct btf_type *type, unsigned index)
{
	if (btf_is_enum64(type))
		return btf_enum64_value(&btf_enum64(type)[index]);
	return btf_kflag(type) ? (uint64_t)(int64_t)btf_enum(type)[index].val : (uint32_t)btf_enum(type)[index].val;
}

bool kernel_enumerator(const struct btf_file *file, const char *name, uint64_t *value)
{
	const struct btf *btf = file ? btf_file_raw(file) : NULL;
	bool is_found = false;

	if (!btf)
		return false;
	for (uint32_t id = btf__base_btf(btf) ? btf__type_cnt(btf__base_btf(btf)) : 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		for (unsigned i = 0; btf_is_any_enum(type) && i < btf_vlen(type); i++) {
			uint32_t offset =
				btf_is_enum64(type) ? btf_enum64(type)[i].name_off : btf_enum(type)[i].name_off;

			if (!text_equals(btf__name_by_offset(btf, offset) ?: "", name))
				continue;
			if (is_found && *value != value_of(type, i))
				return false;
			*value = value_of(type, i);
			is_found = true;
		}
	}
	return is_found;
}

#include "lang/c_types.h"

#include <limits.h>
#include <string.h>

#include "base/text.h"

#define KEYWORDS "void char short int long signed unsigned float double"
#define FIXED_NAMES                                                                                                    \
	"u8 u16 u32 u64 s8 s16 s32 s64 uint8_t uint16_t uint32_t uint64_t int8_t int16_t int32_t int64_t bool _Bool "  \
	"size_t ssize_t intptr_t uintptr_t ptrdiff_t"
#define WORD_SIZED_NAMES "size_t ssize_t intptr_t uintptr_t ptrdiff_t u_long ulong ulong_t off_t time_t"

static const struct {
	uint8_t size;
	bool is_signed;
	const char *names;
} integers[] = {
	{ 1, true, "int8_t s8 __s8 i8" },
	{ 1, false, "uint8_t u_int8_t u8 __u8 u_char uchar_t bool _Bool" },
	{ 2, true, "int16_t s16 __s16 i16" },
	{ 2, false, "uint16_t u_int16_t u16 __u16 u_short ushort ushort_t umode_t" },
	{ 4, true, "int32_t s32 __s32 i32 pid_t key_t clockid_t mqd_t key_serial_t rwf_t boolean_t" },
	{ 4, false, "uint32_t u_int32_t u32 __u32 u_int uint uint_t uid_t gid_t qid_t mode_t socklen_t" },
	{ 8, true, "int64_t s64 __s64 i64 ssize_t intptr_t intmax_t ptrdiff_t off_t off64_t loff_t time_t hrtime_t" },
	{ 8, false, "uint64_t u_int64_t u64 __u64 size_t uintptr_t uintmax_t u_long ulong ulong_t aio_context_t" },
};

static bool has_word(const char *words, const char *word, size_t length)
{
	while (*words) {
		size_t found = strcspn(words, " ");

		if (found == length && memcmp(words, word, length) == 0)
			return true;
		words += found + (words[found] == ' ');
	}
	return false;
}

static bool has(const char *words, const char *word)
{
	return has_word(words, word, strlen(word));
}

bool c_type_is_keyword(const char *word)
{
	return has(KEYWORDS, word);
}

bool c_type_is_tag(const char *word)
{
	return has("struct union enum class", word);
}

static bool describe_keywords(const char *name, struct type *type)
{
	for (const char *word = name; *word;) {
		size_t length = strcspn(word, " ");

		if (!has_word(KEYWORDS, word, length))
			return false;
		word += length + (word[length] == ' ');
	}
	if (has(name, "void"))
		return true;
	if (has(name, "float") || has(name, "double")) {
		type->kind = TYPE_FLOAT;
		type->size = has(name, "float") ? 4 : 8;
		return !has(name, "long");
	}
	type->kind = text_equals(name, "char") ? TYPE_CHAR : TYPE_INTEGER;
	type->is_signed = !has(name, "unsigned");
	type->size = has(name, "char") ? 1 : has(name, "short") ? 2 : has(name, "long") ? 8 : 4;
	return *name != '\0';
}

struct type *c_type_named(const char *name, struct arena *arena)
{
	struct type type = { .name = name };

	for (size_t i = 0; i < COUNT_OF(integers) && !type.size; i++) {
		if (has(integers[i].names, name)) {
			type.kind = TYPE_INTEGER;
			type.size = integers[i].size;
			type.is_signed = integers[i].is_signed;
		}
	}
	return type.size || describe_keywords(name, &type) ? arena_copy(arena, &type, sizeof(type)) : NULL;
}

bool c_type_is_fixed(const char *name)
{
	struct type unused = { 0 };

	return describe_keywords(name, &unused) || has(FIXED_NAMES, name);
}

struct type *c_type_for_target(const char *name, unsigned pointer_size, struct arena *arena)
{
	struct type *type = c_type_named(name, arena);
	const char *first_long = has(name, "long") ? strstr(name, "long") : NULL;

	if (type && (has(WORD_SIZED_NAMES, name) || (first_long && !strstr(first_long + 1, "long"))))
		type->size = pointer_size;
	/* Whether plain char has a sign is the machine's choice, and so is the same for us as for the target. */
	if (type && type->kind == TYPE_CHAR)
		type->is_signed = CHAR_MIN < 0;
	return type;
}

struct type *c_type_pointer(const char *name, struct type *target, struct arena *arena)
{
	struct type pointer = { .kind = TYPE_POINTER, .name = name, .size = 8, .target = target };

	return arena_copy(arena, &pointer, sizeof(pointer));
}

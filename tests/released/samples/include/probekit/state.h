/*
 * Tells stateprof, sdttrace and functrace where a program keeps its state. For C99 and C++11 onwards, with gcc or
 * clang. There is no library, setting the state is one store, and stripping the program does no harm.
 *
 *	enum phase { IDLE, PARSE, EXECUTE };
 *	PROBEKIT_THREAD_STATE(phase, enum phase);
 *	PROBEKIT_NAMES(phase, IDLE, PARSE, EXECUTE);
 *
 *	struct request { int tenant; enum phase step; char table[16]; };
 *	PROBEKIT_STATE(request, struct request);
 *	PROBEKIT_FIELD(request, tenant);
 *	PROBEKIT_FIELD(request, step);
 *	PROBEKIT_FIELD_NAMES(request, step, IDLE, PARSE, EXECUTE);
 *
 *	PROBEKIT_SET(phase, PARSE);
 *	PROBEKIT_SET(request.tenant, 7);
 *
 * Use the declarations outside functions, in one source file; the other files of the same program or library reach
 * the variable through PROBEKIT_EXTERN_STATE or PROBEKIT_EXTERN_THREAD_STATE. A state is an integer, an enum, a char
 * array or a plain struct of those, of up to 64 bytes. It is a volatile variable that starts as zero.
 *
 * The format
 *
 * Each declaration leaves notes in .note.probekit, in no set order. Their owner is "probekit", and their type is the
 * format's version. A note starts with struct probekit_record_, and ends with the state's name, then for the last two
 * kinds a field's name ("" for the whole state), then for names their list with commas; each ends with a NUL.
 *
 *	'G' a global's place: `number` is the distance from itself to the variable
 *	'T' a thread-local's place: `number` is the distance from itself to code, never run, that loads the variable's
 *	    offset from the thread pointer. Linkers resolve thread-locals only in the instructions that they know.
 *	'F' a field's `offset`, `size` and `encoding`: signed, unsigned, float, text, or other ('s', 'u', 'f', 't', 'o')
 *	'N' names: `number` values of `size` bytes come before the strings
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PROBEKIT_STATE_VERSION 1
#define PROBEKIT_STATE_MAX_SIZE 64

#define PROBEKIT_STATE(name, type)                                                                                     \
	PROBEKIT_EXTERN_STATE(name, type);                                                                             \
	__attribute__((used)) volatile probekit_type_##name name PROBEKIT_ZERO_;                                       \
	__asm__(PROBEKIT_PLACE_(71, PROBEKIT_SYMBOL_(name), name));                                                    \
	PROBEKIT_DESCRIBE_(probekit_whole_##name, #name "\0", probekit_type_##name, 0)

#define PROBEKIT_THREAD_STATE(name, type)                                                                              \
	PROBEKIT_EXTERN_THREAD_STATE(name, type);                                                                      \
	__attribute__((used)) PROBEKIT_THREAD_ volatile probekit_type_##name name PROBEKIT_ZERO_;                      \
	__asm__(".pushsection .text\n.balign 4\n8:" PROBEKIT_LOAD_OFFSET_(                                             \
		PROBEKIT_SYMBOL_(name)) "\n.popsection\n" PROBEKIT_PLACE_(84, "8b", name));                            \
	PROBEKIT_DESCRIBE_(probekit_whole_##name, #name "\0", probekit_type_##name, 0)

#define PROBEKIT_EXTERN_STATE(name, type)                                                                              \
	__extension__ typedef __typeof__(type) probekit_type_##name;                                                   \
	extern volatile probekit_type_##name name __asm__(PROBEKIT_SYMBOL_(name)) PROBEKIT_HIDDEN_

#define PROBEKIT_EXTERN_THREAD_STATE(name, type)                                                                       \
	__extension__ typedef __typeof__(type) probekit_type_##name;                                                   \
	extern PROBEKIT_THREAD_ volatile probekit_type_##name name __asm__(PROBEKIT_SYMBOL_(name)) PROBEKIT_HIDDEN_

/* Shows a member of a struct. */
#define PROBEKIT_FIELD(name, field)                                                                                    \
	PROBEKIT_DESCRIBE_(probekit_field_##name##_##field, #name "\0" #field, PROBEKIT_MEMBER_(name, field),          \
			   offsetof(probekit_type_##name, field))

/* Names values after the enumerators or macros that are listed. */
#define PROBEKIT_NAMES(name, ...)                                                                                      \
	PROBEKIT_LIST_(probekit_names_##name, #name "\0\0" #__VA_ARGS__, probekit_type_##name, __VA_ARGS__)
#define PROBEKIT_FIELD_NAMES(name, field, ...)                                                                         \
	PROBEKIT_LIST_(probekit_names_##name##_##field, #name "\0" #field "\0" #__VA_ARGS__,                           \
		       PROBEKIT_MEMBER_(name, field), __VA_ARGS__)

/* `state = value` works too; this also keeps the compiler from moving other memory accesses across the store. */
#define PROBEKIT_SET(state, value)                                                                                     \
	do {                                                                                                           \
		__asm__ __volatile__("" ::: "memory");                                                                 \
		(state) = (value);                                                                                     \
		__asm__ __volatile__("" ::: "memory");                                                                 \
	} while (0)

/* The rest is not for use by programs. */

struct probekit_record_ {
	uint8_t kind, encoding, offset, size;
	int32_t number;
};

struct probekit_note_ {
	uint32_t owner_size, size, version;
	char owner[12];
	struct probekit_record_ record;
};

#define PROBEKIT_SYMBOL_(name) "probekit_state_" #name
#define PROBEKIT_HIDDEN_ __attribute__((visibility("hidden")))
/* In a library, any other model would make each store a call. */
#define PROBEKIT_THREAD_ __attribute__((tls_model("initial-exec"))) __thread
#define PROBEKIT_MEMBER_(name, field) __typeof__(((probekit_type_##name *)0)->field)

#if defined(__x86_64__)
#define PROBEKIT_LOAD_OFFSET_(symbol) "movq " symbol "@gottpoff(%rip), %rax"
#elif defined(__i386__)
#define PROBEKIT_LOAD_OFFSET_(symbol) "addl $_GLOBAL_OFFSET_TABLE_, %ebx\nmovl " symbol "@gotntpoff(%ebx), %ecx"
#elif defined(__aarch64__)
#define PROBEKIT_LOAD_OFFSET_(symbol) "adrp x0, :gottprel:" symbol "\nldr x0, [x0, :gottprel_lo12:" symbol "]"
#else
#define PROBEKIT_LOAD_OFFSET_(symbol) ""
#endif

/* C cannot say "the distance to", and an absolute address would need a relocation in a read-only note. */
#define PROBEKIT_PLACE_(kind, target, name)                                                                            \
	".pushsection .note.probekit, \"a\", %note\n.balign 4\n"                                                       \
	".long 9, 7f - 6f, 1\n.asciz \"probekit\"\n.balign 4\n"                                                        \
	"6: .byte " #kind ", 0, 0, 0\n.long " target " - .\n.asciz \"" #name "\"\n"                                    \
	"7: .balign 4\n.popsection"

/* AddressSanitizer's padding after a variable would break the chain of notes. gcc adds none in a named section. */
#ifdef __clang__
#define PROBEKIT_IN_NOTE_ __attribute__((section(".note.probekit"), used, aligned(4), no_sanitize("address")))
#else
#define PROBEKIT_IN_NOTE_ __attribute__((section(".note.probekit"), used, aligned(4)))
#endif

#define PROBEKIT_HEAD_(payload, ...)                                                                                   \
	{                                                                                                              \
		9, sizeof(struct probekit_record_) + (payload), PROBEKIT_STATE_VERSION, "probekit",                    \
		{                                                                                                      \
			__VA_ARGS__                                                                                    \
		}                                                                                                      \
	}
#define PROBEKIT_PADDED_(before, text) (((before) + sizeof(text) + 3) / 4 * 4 - (before))

#define PROBEKIT_DESCRIBE_(id, text, type, offset)                                                                     \
	static const struct {                                                                                          \
		struct probekit_note_ head;                                                                            \
		char strings[PROBEKIT_PADDED_(0, text)];                                                               \
	} id PROBEKIT_IN_NOTE_ = {                                                                                     \
		PROBEKIT_HEAD_(sizeof(text), 'F', PROBEKIT_ENCODING_(type), offset, sizeof(type), 0), text             \
	};                                                                                                             \
	typedef char id##_must_fit_in_64_bytes[sizeof(type) <= PROBEKIT_STATE_MAX_SIZE ? 1 : -1]

#define PROBEKIT_LIST_(id, text, type, ...)                                                                            \
	static const type id##_values[] __attribute__((unused)) = { __VA_ARGS__ };                                     \
	static const struct __attribute__((packed)) {                                                                  \
		struct probekit_note_ head;                                                                            \
		type values[sizeof(id##_values) / sizeof(type)];                                                       \
		char strings[PROBEKIT_PADDED_(sizeof(id##_values), text)];                                             \
	} id PROBEKIT_IN_NOTE_ = { PROBEKIT_HEAD_(sizeof(id##_values) + sizeof(text), 'N', 0, 0, sizeof(type),         \
						  sizeof(id##_values) / sizeof(type)),                                 \
				   { __VA_ARGS__ },                                                                    \
				   text }

#ifdef __cplusplus
extern "C++" {
#include <type_traits>

template <typename T, bool = std::is_enum<T>::value> struct probekit_encoding_ {
	static constexpr uint8_t value = std::is_floating_point<T>::value				   ? 'f'
					 : std::is_signed<T>::value					   ? 's'
					 : std::is_integral<T>::value || std::is_pointer<T>::value	   ? 'u'
					 : std::is_same<typename std::remove_extent<T>::type, char>::value ? 't'
													   : 'o';
};
template <typename T> struct probekit_encoding_<T, true> : probekit_encoding_<typename std::underlying_type<T>::type> {
};
}
#define PROBEKIT_ENCODING_(type) probekit_encoding_<type>::value
#define PROBEKIT_ZERO_ = {}
#else
#define PROBEKIT_IS_(type, other) __builtin_types_compatible_p(type, other)
#define PROBEKIT_IS_SIGNED_(type)                                                                                      \
	(PROBEKIT_IS_(type, signed char) | PROBEKIT_IS_(type, short) | PROBEKIT_IS_(type, int) |                       \
	 PROBEKIT_IS_(type, long) | PROBEKIT_IS_(type, long long) | (PROBEKIT_IS_(type, char) & ((char)-1 < 0)))
/* Type classes 1 to 4 are the integers, 5 is a pointer, to which an array decays, and 8 is a float. */
#define PROBEKIT_CLASS_(type) __builtin_classify_type(*(type *)0)
#define PROBEKIT_ENCODING_(type)                                                                                       \
	(PROBEKIT_IS_(type, char[])   ? 't'                                                                            \
	 : PROBEKIT_IS_SIGNED_(type)  ? 's'                                                                            \
	 : PROBEKIT_CLASS_(type) == 8 ? 'f'                                                                            \
	 : PROBEKIT_CLASS_(type) < 5 ||                                                                                \
			 (PROBEKIT_CLASS_(type) == 5 && PROBEKIT_IS_(type, __typeof__(((void)0, *(type *)0))))         \
		 ? 'u'                                                                                                 \
		 : 'o')
#define PROBEKIT_ZERO_
#endif

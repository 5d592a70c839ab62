#include "binary/elf/demangle.h"

/* Keeps out the rest of libiberty, which has an xcalloc() and an xstrdup() of its own. */
#define LIBIBERTY_H
/* Distributions differ in where they put its headers. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#else
#include <ansidecl.h>
#include <demangle.h>
#endif
#include <setjmp.h>
#include <string.h>

#define MAX_MANGLED_LENGTH 4096
#define MAX_DEMANGLED_LENGTH 16384

struct output {
	char text[MAX_DEMANGLED_LENGTH];
	size_t length;
	bool is_cut;
	jmp_buf *when_full;
};

/*
 * Back references let a short name expand exponentially, so the C++ demangler, which allocates only on the stack,
 * is abandoned when the buffer fills. Rust's uses the heap and has to run to its end.
 */
static void append(const char *piece, size_t length, void *context)
{
	struct output *output = context;

	if (length > sizeof(output->text) - output->length) {
		output->is_cut = true;
		if (output->when_full)
			longjmp(*output->when_full, 1);
	} else if (length) {
		memcpy(output->text + output->length, piece, length);
		output->length += length;
	}
}

static bool demangle_rust(const char *name, struct output *output)
{
	output->length = 0;
	output->is_cut = false;
	output->when_full = NULL;
	return rust_demangle_callback(name, DMGL_NO_OPTS, append, output) && !output->is_cut;
}

static bool demangle_cxx(const char *name, int options, struct output *output)
{
	jmp_buf when_full;
	volatile bool is_done = false;

	output->length = 0;
	output->when_full = &when_full;
	if (!setjmp(when_full))
		is_done = cplus_demangle_v3_callback(name, options, append, output);
	output->when_full = NULL;
	return is_done;
}

bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

const char *demangle(const char *name, enum demangle_style style, struct arena *arena)
{
	char stem[MAX_MANGLED_LENGTH];
	struct output output;

	if (!is_mangled(name) || strlen(name) >= sizeof(stem))
		return name;
	/* Rust's older names are valid C++ ones too, and have dots of their own. */
	if (!demangle_rust(name, &output)) {
		*(char *)mempcpy(stem, name, strcspn(name, ".")) = '\0';
		if (!demangle_cxx(stem, style == DEMANGLE_SIGNATURE ? DMGL_PARAMS | DMGL_RET_DROP : 0, &output))
			return name;
	}
	return arena_strndup(arena, output.text, output.length);
}

/* Saves parsing most names. */
static bool has_variant_code(const char *name)
{
	for (const char *next = name; (next = strpbrk(next, "CD")); next++)
		if ((next[1] >= '0' && next[1] <= '4') || (next[0] == 'C' && next[1] == 'I'))
			return true;
	return false;
}

enum structor_variant structor_variant(const char *name)
{
	static const enum structor_variant constructors[gnu_v3_object_ctor_group + 1] = {
		[gnu_v3_complete_object_allocating_ctor] = VARIANT_DELETING,
		[gnu_v3_complete_object_ctor] = VARIANT_COMPLETE,
		[gnu_v3_base_object_ctor] = VARIANT_BASE,
		[gnu_v3_unified_ctor] = VARIANT_UNIFIED,
	};
	static const enum structor_variant destructors[gnu_v3_object_dtor_group + 1] = {
		[gnu_v3_deleting_dtor] = VARIANT_DELETING,
		[gnu_v3_complete_object_dtor] = VARIANT_COMPLETE,
		[gnu_v3_base_object_dtor] = VARIANT_BASE,
		[gnu_v3_unified_dtor] = VARIANT_UNIFIED,
	};

	if (!is_mangled(name) || !has_variant_code(name) || strlen(name) >= MAX_MANGLED_LENGTH)
		return VARIANT_NONE;
	return destructors[is_gnu_v3_mangled_dtor(name)] ?: constructors[is_gnu_v3_mangled_ctor(name)];
}

bool is_structor_or_thunk(const char *name)
{
	return strncmp(name, "_ZT", strlen("_ZT")) == 0 || structor_variant(name) != VARIANT_NONE;
}

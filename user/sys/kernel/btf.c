#include "sys/kernel/btf.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hashmap.h"
#include "base/mapped_read.h"
#include "base/text.h"

/* Indexing costs about as much as this many searches. */
#define SEARCHES_BEFORE_INDEX 16
/* A damaged file can make a type refer to itself. */
#define MAX_TYPE_CHAIN 32
#define MAX_BYTES_IN_REGISTERS 16

struct btf_file {
	struct btf *btf;
	uint32_t first_id;
	unsigned searches;
	struct hashmap functions; /* name -> id */
	struct hashmap types;	  /* struct type_key -> struct type */
	struct arena arena;
	VEC(struct type *) lazy_types;
};

struct type_key {
	struct arena *arena;
	uint64_t id;
};

struct type_source {
	struct btf_file *file;
	struct arena *arena;
	const char *target_name;
};

static struct type *convert(struct btf_file *file, uint32_t id, struct arena *arena);

/* libbpf reads a file into one buffer and copies it to another. Mapping it, where that works, saves the first. */
static struct btf *parse_mapped(const char *path)
{
	int fd = regular_file_open(AT_FDCWD, path, 0);
	struct btf *btf = NULL;
	struct stat status;

	if (fd < 0)
		return NULL;
	if (fstat(fd, &status) == 0 && status.st_size <= UINT32_MAX) {
		void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

		if (bytes != MAP_FAILED) {
			mapped_reads_guard();
			btf = btf__new(bytes, status.st_size);
			munmap(bytes, status.st_size);
		}
	}
	close(fd);
	return btf;
}

struct btf_file *btf_file_open(const char *path, struct btf_file *base)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	struct btf *btf = base ? NULL : parse_mapped(path);

	if (!btf)
		btf = btf__parse_split(path, base ? base->btf : NULL);
	int error = errno;

	libbpf_set_print(print);
	if (!btf) {
		errno = error;
		return NULL;
	}
	struct btf_file *file = xcalloc(1, sizeof(*file));

	file->btf = btf;
	file->first_id = base ? btf__type_cnt(base->btf) : 1;
	return file;
}

void btf_file_close(struct btf_file *file)
{
	if (!file)
		return;
	vec_each(type, &file->lazy_types)
		(*type)->expand = NULL;
	hashmap_free(&file->functions);
	hashmap_free(&file->types);
	arena_free(&file->arena);
	btf__free(file->btf);
	free(file);
}

static const char *string_at(const struct btf_file *file, uint32_t offset)
{
	return btf__name_by_offset(file->btf, offset) ?: "";
}

static const char *copy_name(const struct btf_file *file, uint32_t offset, struct arena *arena)
{
	const char *name = string_at(file, offset);

	return *name ? arena_strdup(arena, name) : NULL;
}

/* An id that is out of range reads as void. */
static const struct btf_type *type_at(const struct btf_file *file, uint32_t id)
{
	return btf__type_by_id(file->btf, id) ?: btf__type_by_id(file->btf, 0);
}

uint32_t btf_file_function(struct btf_file *file, const char *name)
{
	bool wants_index = file->searches == SEARCHES_BEFORE_INDEX;
	uint32_t end = file->searches > SEARCHES_BEFORE_INDEX ? 0 : btf__type_cnt(file->btf);

	file->searches++;
	for (uint32_t id = file->first_id; id < end; id++) {
		const struct btf_type *type = type_at(file, id);

		if (!btf_is_func(type))
			continue;
		const char *found = string_at(file, type->name_off);

		if (wants_index) {
			void **slot = hashmap_slot(&file->functions, found, strlen(found));

			*slot = *slot ?: (void *)(uintptr_t)id;
		} else if (text_equals(found, name)) {
			return id;
		}
	}
	return (uintptr_t)hashmap_get(&file->functions, name, strlen(name));
}

static const struct btf_type *skip_qualifiers(const struct btf_file *file, uint32_t id)
{
	const struct btf_type *type = type_at(file, id);

	for (int i = 0; i < MAX_TYPE_CHAIN && (btf_is_mod(type) || btf_is_typedef(type)); i++)
		type = type_at(file, type->type);
	return type;
}

static const char *declared_name(const struct btf_file *file, uint32_t id, int depth, struct arena *arena)
{
	const struct btf_type *type = type_at(file, id);
	const char *name = type->name_off ? string_at(file, type->name_off) : "{...}", *inner;

	if (depth > MAX_TYPE_CHAIN)
		return "?";
	switch (btf_kind(type)) {
	case BTF_KIND_UNKN:
		return "void";
	case BTF_KIND_PTR:
		inner = declared_name(file, type->type, depth + 1, arena);
		return arena_printf(arena, "%s%s", inner, text_ends_with(inner, "*") ? "*" : " *");
	case BTF_KIND_CONST:
		inner = declared_name(file, type->type, depth + 1, arena);
		return text_ends_with(inner, "*") ? inner : arena_printf(arena, "const %s", inner);
	case BTF_KIND_VOLATILE:
	case BTF_KIND_RESTRICT:
	case BTF_KIND_TYPE_TAG:
		return declared_name(file, type->type, depth + 1, arena);
	case BTF_KIND_ARRAY:
		return arena_printf(arena, "%s[%u]", declared_name(file, btf_array(type)->type, depth + 1, arena),
				    btf_array(type)->nelems);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_FWD:
		return arena_printf(arena, "%s %s",
				    btf_is_union(type) || (btf_is_fwd(type) && btf_kflag(type)) ? "union" : "struct",
				    name);
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return arena_printf(arena, "enum %s", name);
	case BTF_KIND_FUNC_PROTO:
		return "function";
	default:
		return arena_strdup(arena, name);
	}
}

static void make_lazy(struct type *type, void (*expand)(struct type *), struct type_source source)
{
	type->expand = expand;
	type->source = arena_copy(&source.file->arena, &source, sizeof(source));
	vec_push(&source.file->arena, &source.file->lazy_types, type);
}

static void expand_target(struct type *type)
{
	const struct type_source *source = type->source;

	type->target = convert(source->file, type->source_id, source->arena);
}

static void expand_members(struct type *type)
{
	const struct type_source *source = type->source;
	const struct btf_type *record = skip_qualifiers(source->file, type->source_id);

	for (unsigned i = 0; i < btf_vlen(record); i++) {
		const struct btf_member *found = &btf_members(record)[i];
		struct member member = {
			.name = copy_name(source->file, found->name_off, source->arena),
			.type = convert(source->file, found->type, source->arena),
			.bit_offset = btf_member_bit_offset(record, i),
			.bit_size = btf_member_bitfield_size(record, i),
		};

		vec_push(source->arena, &type->members, member);
	}
}

static void add_enumerators(const struct btf_file *file, const struct btf_type *found, struct arena *arena,
			    struct type *type)
{
	type->is_signed = btf_kflag(found);
	for (unsigned i = 0; i < btf_vlen(found); i++) {
		struct label label;
		uint32_t name;

		if (btf_is_enum64(found)) {
			name = btf_enum64(found)[i].name_off;
			label.value = btf_enum64_value(&btf_enum64(found)[i]);
		} else {
			int32_t value = btf_enum(found)[i].val;

			name = btf_enum(found)[i].name_off;
			label.value = type->is_signed ? (uint64_t)(int64_t)value : (uint32_t)value;
		}
		label.name = arena_strdup(arena, string_at(file, name));
		vec_push(arena, &type->enumerators, label);
	}
}

static bool is_plain_char(const struct btf_file *file, const struct btf_type *type)
{
	return btf_is_int(type) && text_equals(string_at(file, type->name_off), "char");
}

static void note_names(const struct btf_file *file, uint32_t id, struct type *type)
{
	const struct btf_type *link = type_at(file, id);

	for (int i = 0; i < MAX_TYPE_CHAIN && (btf_is_mod(link) || btf_is_typedef(link)); i++) {
		type_note_name(type, string_at(file, link->name_off));
		link = type_at(file, link->type);
	}
}

/* Targets are converted lazily, but `char` at once: a string must still be recognised after the file is closed. */
static void link_target(struct btf_file *file, uint32_t target, struct arena *arena, struct type *type)
{
	type->source_id = target;
	if (is_plain_char(file, skip_qualifiers(file, target)))
		type->target = convert(file, target, arena);
	else
		make_lazy(type, expand_target, (struct type_source){ file, arena, NULL });
}

static struct type *convert(struct btf_file *file, uint32_t id, struct arena *arena)
{
	void **slot = hashmap_slot(&file->types, &(struct type_key){ arena, id }, sizeof(struct type_key));

	if (*slot)
		return *slot;
	const struct btf_type *found = skip_qualifiers(file, id);
	struct type *type = *slot = arena_new(arena, struct type);
	int64_t size = id < btf__type_cnt(file->btf) ? btf__resolve_size(file->btf, id) : 0;

	type->name = declared_name(file, id, 0, arena);
	type->size = size > 0 ? size : 0;
	if (btf_is_int(found)) {
		type->kind = is_plain_char(file, found) ? TYPE_CHAR : TYPE_INTEGER;
		type->is_signed = btf_int_encoding(found) & BTF_INT_SIGNED;
		note_names(file, id, type);
	} else if (btf_is_any_enum(found)) {
		type->kind = TYPE_ENUM;
		add_enumerators(file, found, arena, type);
	} else if (btf_is_float(found)) {
		type->kind = TYPE_FLOAT;
	} else if (btf_is_ptr(found)) {
		type->kind = TYPE_POINTER;
		link_target(file, found->type, arena, type);
	} else if (btf_is_array(found)) {
		type->kind = TYPE_ARRAY;
		link_target(file, btf_array(found)->type, arena, type);
	} else if (btf_is_composite(found)) {
		type->kind = TYPE_STRUCT;
		type->source_id = id;
		make_lazy(type, expand_members, (struct type_source){ file, arena, NULL });
	}
	return type;
}

unsigned btf_file_pointer_size(const struct btf_file *file)
{
	return (unsigned)btf__pointer_size(file->btf) ?: sizeof(void *);
}

struct type *btf_file_type_named(struct btf_file *file, const char *name, struct arena *arena)
{
	static const struct {
		const char *tag;
		uint32_t kind;
	} kinds[] = { { "typedef ", BTF_KIND_TYPEDEF },
		      { "struct ", BTF_KIND_STRUCT },
		      { "union ", BTF_KIND_UNION },
		      { "enum ", BTF_KIND_ENUM },
		      { "enum ", BTF_KIND_ENUM64 } };
	const char *blank = strchr(name, ' ');

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (blank && !text_starts_with(name, kinds[i].tag))
			continue;
		int id = btf__find_by_name_kind(file->btf, blank ? blank + 1 : name, kinds[i].kind);

		if (id > 0)
			return convert(file, id, arena);
	}
	return NULL;
}

void btf_file_offer_types(const struct btf_file *file, struct near_matches *near)
{
	for (uint32_t id = file->first_id; id < btf__type_cnt(file->btf); id++) {
		const struct btf_type *type = type_at(file, id);

		if (type->name_off && (btf_is_typedef(type) || btf_is_composite(type) || btf_is_any_enum(type)))
			near_matches_offer(near, string_at(file, type->name_off));
	}
}

static void expand_named_target(struct type *type)
{
	const struct type_source *source = type->source;
	const char *name = source->target_name, *tag = strchr(name, ' ');
	uint32_t kind = !tag ? BTF_KIND_TYPEDEF : text_starts_with(name, "union ") ? BTF_KIND_UNION : BTF_KIND_STRUCT;
	int id = btf__find_by_name_kind(source->file->btf, tag ? tag + 1 : name, kind);

	if (id > 0)
		type->target = convert(source->file, id, source->arena);
}

void btf_file_set_target(struct btf_file *file, struct type *pointer, const char *target_name, struct arena *arena)
{
	make_lazy(pointer, expand_named_target, (struct type_source){ file, arena, target_name });
}

bool btf_file_is_variadic(const struct btf_file *file, uint32_t function)
{
	const struct btf_type *prototype = type_at(file, type_at(file, function)->type);

	return btf_is_func_proto(prototype) && btf_vlen(prototype) &&
	       !btf_params(prototype)[btf_vlen(prototype) - 1].type;
}

bool btf_file_signature(struct btf_file *file, uint32_t function, struct arena *arena,
			struct kernel_signature *signature)
{
	const struct btf_type *prototype = type_at(file, type_at(file, function)->type);
	unsigned slot = 0;

	if (!btf_is_func_proto(prototype))
		return false;
	signature->is_variadic = btf_file_is_variadic(file, function);
	signature->result = prototype->type ? convert(file, prototype->type, arena) : NULL;
	if (signature->result && signature->result->size > MAX_BYTES_IN_REGISTERS)
		return false;
	for (int i = 0; i < btf_vlen(prototype) - signature->is_variadic; i++) {
		const struct btf_param *found = &btf_params(prototype)[i];
		struct kernel_parameter parameter = { copy_name(file, found->name_off, arena),
						      convert(file, found->type, arena), slot };

		if (parameter.type->size > MAX_BYTES_IN_REGISTERS)
			return false;
		parameter.name = parameter.name ?: arena_printf(arena, "arg%d", i);
		vec_push(arena, &signature->parameters, parameter);
		slot += (parameter.type->size + 7) / 8;
	}
	return true;
}

const struct btf *btf_file_raw(const struct btf_file *file)
{
	return file->btf;
}

struct type *btf_file_type(struct btf_file *file, uint32_t id, struct arena *arena)
{
	return convert(file, id, arena);
}

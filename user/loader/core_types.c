#include "loader/core_types.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hashmap.h"
#include "base/vec.h"

struct bytes {
	char *data;
	size_t size;
};

struct subset {
	const char *types, *names;
	uint32_t types_size, names_size;
	uint32_t *offsets, *new_ids; /* by the old id */
	uint32_t type_count;

	struct arena arena;
	VEC(uint32_t) kept; /* old ids, in their new order */
	VEC(uint32_t) new_types;
	VEC(char) new_names;
	bool is_damaged;
};

/* What follows a type's head, or -1 for an unknown kind. */
static long tail_size(const struct btf_type *type)
{
	switch (btf_kind(type)) {
	case BTF_KIND_INT:
	case BTF_KIND_VAR:
	case BTF_KIND_DECL_TAG:
		return sizeof(uint32_t);
	case BTF_KIND_ARRAY:
		return sizeof(struct btf_array);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_DATASEC:
	case BTF_KIND_ENUM64:
		return btf_vlen(type) * (long)sizeof(struct btf_member);
	case BTF_KIND_ENUM:
	case BTF_KIND_FUNC_PROTO:
		return btf_vlen(type) * (long)sizeof(struct btf_enum);
	default:
		return btf_kind(type) && btf_kind(type) <= BTF_KIND_ENUM64 ? 0 : -1;
	}
}

static bool find_sections(struct subset *subset, struct bytes file)
{
	const struct btf_header *header = (const struct btf_header *)file.data;

	if (file.size < sizeof(*header) || header->magic != BTF_MAGIC || header->version != BTF_VERSION ||
	    (header->hdr_len | header->type_off) % sizeof(uint32_t) || !header->str_len ||
	    (uint64_t)header->hdr_len + header->type_off + header->type_len > file.size ||
	    (uint64_t)header->hdr_len + header->str_off + header->str_len > file.size)
		return false;
	subset->types = file.data + header->hdr_len + header->type_off;
	subset->types_size = header->type_len;
	subset->names = file.data + header->hdr_len + header->str_off;
	subset->names_size = header->str_len;
	return subset->names[subset->names_size - 1] == '\0';
}

static bool index_types(struct subset *subset)
{
	size_t most = subset->types_size / sizeof(struct btf_type) + 1, offset = 0;

	subset->offsets = xcalloc(most, sizeof(uint32_t));
	subset->new_ids = xcalloc(most, sizeof(uint32_t));
	subset->type_count = 1;
	while (offset + sizeof(struct btf_type) <= subset->types_size) {
		long tail = tail_size((const struct btf_type *)(subset->types + offset));

		if (tail < 0)
			return false;
		subset->offsets[subset->type_count++] = (uint32_t)offset;
		offset += sizeof(struct btf_type) + tail;
	}
	return offset == subset->types_size;
}

static const struct btf_type *old_type(const struct subset *subset, uint32_t id)
{
	return (const struct btf_type *)(subset->types + subset->offsets[id]);
}

static const char *old_name(struct subset *subset, uint32_t offset)
{
	subset->is_damaged |= offset >= subset->names_size;
	return subset->is_damaged ? "" : subset->names + offset;
}

/* Gives its new id. */
static uint32_t keep_type(struct subset *subset, uint32_t id)
{
	subset->is_damaged |= id >= subset->type_count;
	if (!id || subset->is_damaged)
		return 0;
	if (!subset->new_ids[id]) {
		vec_push(&subset->arena, &subset->kept, id);
		subset->new_ids[id] = (uint32_t)subset->kept.count;
	}
	return subset->new_ids[id];
}

/* Gives its new offset. */
static uint32_t keep_name(struct subset *subset, uint32_t offset)
{
	const char *name = old_name(subset, offset);
	uint32_t start = (uint32_t)subset->new_names.count;

	if (!*name)
		return 0;
	do
		vec_push(&subset->arena, &subset->new_names, *name);
	while (*name++);
	return start;
}

static bool can_be_relocated(const struct btf_type *type)
{
	return type->name_off && (btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type));
}

/* CO-RE ignores a suffix such as ___old, by which one program tells a type's versions apart. */
static size_t essential_length(const char *name)
{
	const char *suffix = strstr(name + (*name != '\0'), "___");

	return suffix ? (size_t)(suffix - name) : strlen(name);
}

static void keep_namesakes(struct subset *subset, const struct btf *wanted)
{
	struct hashmap names = { 0 };

	for (uint32_t id = 1; id < btf__type_cnt(wanted); id++) {
		const struct btf_type *type = btf__type_by_id(wanted, id);
		const char *name = btf__name_by_offset(wanted, type->name_off);

		if (can_be_relocated(type))
			*hashmap_slot(&names, name, essential_length(name)) = subset;
	}
	for (uint32_t id = 1; id < subset->type_count; id++) {
		if (!can_be_relocated(old_type(subset, id)))
			continue;
		const char *name = old_name(subset, old_type(subset, id)->name_off);

		if (hashmap_get(&names, name, essential_length(name)))
			keep_type(subset, id);
	}
	hashmap_free(&names);
}

static void copy_type(struct subset *subset, const struct btf_type *old)
{
	size_t start = subset->new_types.count, words = (sizeof(*old) + tail_size(old)) / sizeof(uint32_t);

	for (size_t i = 0; i < words; i++)
		vec_push(&subset->arena, &subset->new_types, ((const uint32_t *)old)[i]);
	struct btf_type *type = (struct btf_type *)(subset->new_types.items + start);

	type->name_off = keep_name(subset, type->name_off);
	if (btf_is_ptr(type) || btf_is_func_proto(type)) {
		type->type = 0;
	} else if (btf_is_mod(type) || btf_is_typedef(type)) {
		type->type = keep_type(subset, type->type);
	} else if (btf_is_array(type)) {
		btf_array(type)->type = keep_type(subset, btf_array(type)->type);
		btf_array(type)->index_type = keep_type(subset, btf_array(type)->index_type);
	}
	for (int i = 0; i < btf_vlen(type); i++) {
		if (btf_is_composite(type)) {
			btf_members(type)[i].name_off = keep_name(subset, btf_members(type)[i].name_off);
			btf_members(type)[i].type = keep_type(subset, btf_members(type)[i].type);
		} else if (btf_is_enum(type)) {
			btf_enum(type)[i].name_off = keep_name(subset, btf_enum(type)[i].name_off);
		} else if (btf_is_enum64(type)) {
			btf_enum64(type)[i].name_off = keep_name(subset, btf_enum64(type)[i].name_off);
		} else if (btf_is_func_proto(type)) {
			btf_params(type)[i] = (struct btf_param){ 0 };
		}
	}
}

static bool make_subset(struct subset *subset, struct bytes file, const struct btf *wanted)
{
	if (!find_sections(subset, file) || !index_types(subset))
		return false;
	vec_push(&subset->arena, &subset->new_names, '\0');
	keep_namesakes(subset, wanted);
	/* Copying a type adds those that it holds to the list. */
	for (size_t i = 0; i < subset->kept.count; i++)
		copy_type(subset, old_type(subset, subset->kept.items[i]));
	return !subset->is_damaged;
}

static bool write_whole(int output, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(output, (const char *)data + done, size - done);

		if (written < 0)
			return false;
		done += written;
	}
	return true;
}

static bool write_subset(const struct subset *subset, int output)
{
	uint32_t types_size = (uint32_t)(subset->new_types.count * sizeof(uint32_t));
	struct btf_header header = { BTF_MAGIC,
				     BTF_VERSION,
				     .hdr_len = sizeof(header),
				     .type_len = types_size,
				     .str_off = types_size,
				     .str_len = (uint32_t)subset->new_names.count };

	return write_whole(output, &header, sizeof(header)) &&
	       write_whole(output, subset->new_types.items, header.type_len) &&
	       write_whole(output, subset->new_names.items, header.str_len);
}

/* Older kernels do not let their BTF be mapped, so there it is read. The caller unmaps it. */
static bool load_file(int input, struct bytes *file)
{
	struct stat status;

	if (fstat(input, &status))
		return false;
	file->size = status.st_size;
	file->data = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, input, 0);
	if (file->data != MAP_FAILED)
		return true;
	file->data = mmap(NULL, file->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (file->data == MAP_FAILED)
		return false;
	for (size_t done = 0; done < file->size;) {
		ssize_t got = pread(input, file->data + done, file->size - done, (off_t)done);

		if (got <= 0) {
			munmap(file->data, file->size);
			errno = got ? errno : EIO;
			return false;
		}
		done += got;
	}
	return true;
}

bool core_types_write(const char *path, const struct btf *wanted, int output)
{
	struct subset subset = { 0 };
	struct bytes file;
	int input = open(path, O_RDONLY | O_CLOEXEC);

	if (input < 0)
		return false;
	bool was_loaded = load_file(input, &file);

	close(input);
	if (!was_loaded)
		return false;
	bool was_written = make_subset(&subset, file, wanted) ? write_subset(&subset, output)
							      : write_whole(output, file.data, file.size);

	free(subset.offsets);
	free(subset.new_ids);
	arena_free(&subset.arena);
	munmap(file.data, file.size);
	return was_written;
}

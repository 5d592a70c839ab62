#include "store/pin/types.h"

#include <bpf/btf.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/identifier.h"

/* A dump that showed all the room that is kept for later libraries would be thousands of empty records. */
#define SPARE_RECORDS_SHOWN 4
#define MAX_ENUMERATORS UINT16_MAX

/* libbpf's errors are not checked one by one: each leaves a negative type id, which makes the final load fail. */
struct builder {
	struct btf *btf;
	struct arena arena;
	int u8, u16, u32, u64, s32, s64, character, style;
};

struct field {
	const char *name;
	int type;
	size_t offset;
};

#define FIELD(parent, member, type) ((struct field){ #member, type, offsetof(struct parent, member) })
#define ADD_STRUCT(builder, name, size, ...)                                                                           \
	add_struct(builder, name, size, (struct field[]){ __VA_ARGS__ }, COUNT_OF(((struct field[]){ __VA_ARGS__ })))

/* A field of type 0 is left out. */
static int add_struct(const struct builder *builder, const char *name, size_t size, const struct field *fields,
		      size_t count)
{
	int id = btf__add_struct(builder->btf, name, (uint32_t)size);

	for (const struct field *field = fields; field < fields + count; field++)
		if (field->type &&
		    btf__add_field(builder->btf, field->name, field->type, (uint32_t)field->offset * 8, 0))
			return -1;
	return id;
}

static int add_array(const struct builder *builder, int type, size_t count)
{
	return count ? btf__add_array(builder->btf, builder->u32, type, (uint32_t)count) : 0;
}

static int add_enum(const struct builder *builder, const char *name, size_t size, const char *const *names,
		    size_t count)
{
	int id = btf__add_enum(builder->btf, name, (uint32_t)size);

	for (size_t i = 0; i < count; i++)
		btf__add_enum_value(builder->btf, names[i], (int64_t)i);
	return id;
}

static void add_basic_types(struct builder *builder)
{
	static const char *const styles[] = { "decimal", "hex",	 "nanoseconds", "errno",  "labelled", "float32",
					      "float64", "text", "stack",	"fields", "flags" };

	builder->u8 = btf__add_int(builder->btf, "__u8", 1, 0);
	builder->u16 = btf__add_int(builder->btf, "__u16", 2, 0);
	builder->u32 = btf__add_int(builder->btf, "__u32", 4, 0);
	builder->u64 = btf__add_int(builder->btf, "__u64", 8, 0);
	builder->s32 = btf__add_int(builder->btf, "__s32", 4, BTF_INT_SIGNED);
	builder->s64 = btf__add_int(builder->btf, "__s64", 8, BTF_INT_SIGNED);
	builder->character = btf__add_int(builder->btf, "char", 1, BTF_INT_SIGNED);
	builder->style = add_enum(builder, "probekit_style", 1, styles, COUNT_OF(styles));
}

static int add_probe_numbers(struct builder *builder, const struct schema *schema)
{
	size_t count = MIN(schema->probes.count, MAX_ENUMERATORS);
	const char **names = arena_array(&builder->arena, count + 1, sizeof(*names));
	struct set taken = { 0 };

	for (size_t i = 0; i < count; i++)
		names[i] = identifier_for(schema->probes.items[i].name, &taken, &builder->arena);
	set_free(&taken);
	return count ? add_enum(builder, "probekit_probe_number", sizeof(uint32_t), names, count) : builder->u32;
}

/* Room for text is also kept where a later library might need it. */
static bool holds_text(const struct schema *schema, uint32_t key)
{
	vec_each(probe, &schema->probes)
		if (probe->keys[key].style == PROBEKIT_TEXT || probe->keys[key].style == PROBEKIT_FIELDS)
			return true;
	return !schema->probes.count && schema->keys[key].size > sizeof(uint64_t);
}

static int type_of_key(const struct builder *builder, const struct plan *plan, uint32_t key)
{
	if (holds_text(&plan->schema, key))
		return add_array(builder, builder->character, plan->schema.keys[key].size);
	vec_each(fetch, &plan->fetches)
		if (fetch->slot == plan->settings.keys[key].slot && (fetch->flags & PK_FETCH_SIGNED))
			return builder->s64;
	return builder->u64;
}

static int add_totals_key(struct builder *builder, const struct plan *plan)
{
	const struct schema *schema = &plan->schema;
	const struct field head[] = {
		FIELD(probekit_key_head, probe, add_probe_numbers(builder, schema)),
		FIELD(probekit_key_head, unreadable, builder->u8),
		FIELD(probekit_key_head, negative, builder->u8),
		FIELD(probekit_key_head, cut, builder->u8),
		FIELD(probekit_key_head, other, builder->u8),
	};
	struct field fields[COUNT_OF(head) + PROBEKIT_MAX_KEYS] = { 0 };
	struct set taken = { 0 };

	memcpy(fields, head, sizeof(head));
	for (size_t i = 0; i < COUNT_OF(head); i++)
		identifier_for(head[i].name, &taken, &builder->arena);
	for (uint32_t i = 0; i < schema->key_count; i++)
		fields[COUNT_OF(head) + i] =
			(struct field){ identifier_for(schema->keys[i].name, &taken, &builder->arena),
					type_of_key(builder, plan, i), schema->keys[i].offset };
	set_free(&taken);
	return add_struct(builder, "probekit_totals_key", schema->key_size, fields, COUNT_OF(fields));
}

static int add_total(const struct builder *builder)
{
	int u64 = builder->u64, s64 = builder->s64;
	int range = ADD_STRUCT(builder, "probekit_range", sizeof(struct probekit_range),
			       FIELD(probekit_range, min, u64), FIELD(probekit_range, max, u64));

#define TOTAL(member, type) FIELD(probekit_total, member, type)
	return ADD_STRUCT(builder, "probekit_total", sizeof(struct probekit_total), TOTAL(count, u64), TOTAL(sum, s64),
			  TOTAL(sum_wraps, s64), TOTAL(sum_unreadable, u64), TOTAL(hist_unreadable, u64),
			  TOTAL(hist_sum, s64), TOTAL(hist_sum_wraps, s64), TOTAL(from_zero, range),
			  TOTAL(below_zero, range), TOTAL(row, u64));
}

static int add_stack(const struct builder *builder, int build_id)
{
	int frame = ADD_STRUCT(builder, "probekit_frame", sizeof(struct probekit_frame),
			       FIELD(probekit_frame, status, builder->s32), FIELD(probekit_frame, build_id, build_id),
			       FIELD(probekit_frame, offset, builder->u64));
	int kernel = add_array(builder, builder->u64, PROBEKIT_MAX_KERNEL_FRAMES);
	int user = add_array(builder, frame, PROBEKIT_MAX_FRAMES);

#define STACK(member, type) FIELD(probekit_stack_head, member, type)
	return ADD_STRUCT(builder, "probekit_stack", sizeof(struct probekit_stack), STACK(time_ns, builder->u64),
			  STACK(pid, builder->u32), STACK(kernel_count, builder->u16), STACK(user_count, builder->u16),
			  STACK(kernel, kernel), FIELD(probekit_stack, user, user));
}

static int add_counters(const struct builder *builder)
{
#define COUNTER(member) FIELD(probekit_counters, member, builder->u64)
	return ADD_STRUCT(builder, "probekit_counters", sizeof(struct probekit_counters), COUNTER(lost),
			  COUNTER(missed), COUNTER(spans_started), COUNTER(spans_finished), COUNTER(undecided),
			  COUNTER(untracked), COUNTER(stacks_lost), COUNTER(stacks_degraded), COUNTER(unbucketed),
			  COUNTER(unprepared), COUNTER(unmatched), COUNTER(unheld), COUNTER(spans_given_up));
}

/* The array of a table's records. If the last of `fields` has no type, it is the name, and gets its type here. */
static int add_records(const struct builder *builder, const struct probekit_table *table, const char *name,
		       struct field *fields, size_t count)
{
	if (!table->room)
		return 0;
	if (!fields[count - 1].type)
		fields[count - 1].type =
			add_array(builder, builder->character, table->stride - fields[count - 1].offset);
	return add_array(builder, add_struct(builder, name, table->stride, fields, count),
			 MIN(table->room, table->count + SPARE_RECORDS_SHOWN));
}

#define RECORDS(table, name, ...) RECORDS_OF(meta, table, name, __VA_ARGS__)
#define RECORDS_OF(owner, table, name, ...)                                                                            \
	((struct field){ #table,                                                                                       \
			 add_records(builder, &(owner)->table, #name, (struct field[]){ __VA_ARGS__ },                 \
				     COUNT_OF(((struct field[]){ __VA_ARGS__ }))),                                     \
			 (owner)->table.offset })
#define HEAD(member, type) FIELD(probekit_meta_head, member, type)
#define META(member, type) FIELD(probekit_meta, member, type)
#define TABLE(member) ((struct field){ #member "_table", table, offsetof(struct probekit_meta, member) })

static int add_extension(const struct builder *builder, int table)
{
#define EXTENSION(member, type) FIELD(probekit_extension, member, type)
	return ADD_STRUCT(builder, "probekit_extension", sizeof(struct probekit_extension),
			  EXTENSION(size, builder->u64), EXTENSION(coverage, table), EXTENSION(probed_files, table),
			  EXTENSION(file_uses, table));
}

static int add_stamp(const struct builder *builder)
{
	int u32 = builder->u32, u64 = builder->u64, s64 = builder->s64;
	int inode = ADD_STRUCT(builder, "probekit_inode", sizeof(struct probekit_inode),
			       FIELD(probekit_inode, device, u64), FIELD(probekit_inode, number, u64));

#define STAMP(member, type) FIELD(probekit_file_stamp, member, type)
	return ADD_STRUCT(builder, "probekit_file_stamp", sizeof(struct probekit_file_stamp), STAMP(inode, inode),
			  STAMP(folder, inode), STAMP(mount_namespace, u64), STAMP(size, u64), STAMP(mtime_ns, s64),
			  STAMP(ctime_ns, s64), STAMP(checked_size, u64), STAMP(crc32, u32),
			  STAMP(has_path, builder->u16), STAMP(is_alias, builder->u16));
}

static int add_meta(const struct builder *builder, const struct pin_layout *layout, size_t size, int build_id)
{
	const struct probekit_meta *meta = &layout->meta;
	const struct probekit_extension *extension = &layout->extension;
	static const char *const statuses[] = { "starting", "attached", "detached", "stopped" };
	int u32 = builder->u32, u64 = builder->u64;
	int status = add_enum(builder, "probekit_status", sizeof(meta->status), statuses, COUNT_OF(statuses));
	int name = add_array(builder, builder->character, PROBEKIT_NAME_SIZE);
	int styles = add_array(builder, builder->style, meta->keys.count);
	int table = ADD_STRUCT(builder, "probekit_table", sizeof(struct probekit_table),
			       FIELD(probekit_table, offset, u32), FIELD(probekit_table, stride, u32),
			       FIELD(probekit_table, count, u32), FIELD(probekit_table, room, u32));

	return ADD_STRUCT(
		builder, "probekit_meta", size, HEAD(magic, u64), HEAD(version, u32), HEAD(flags, u32),
		HEAD(counters, add_counters(builder)), META(status, status), META(revision, u32),
		META(start_unix_ns, u64), META(start_ns, u64), META(last_seen_ns, u64), META(kernel_missed, u64),
		META(sample_ns, u64), META(tracer_pid, u32), META(key_size, u32), META(sum_style, u32),
		META(hist_style, u32), TABLE(keys), TABLE(probes), TABLE(labels), TABLE(states), TABLE(files),
		META(sum, name), META(hist, name), META(sampled_event, name), META(scope, name),
		FIELD(pin_layout, extension, add_extension(builder, table)),
		RECORDS(keys, probekit_key, FIELD(probekit_key, offset, u32), FIELD(probekit_key, size, u32),
			FIELD(probekit_key, name, 0)),
		RECORDS(probes, probekit_probe, FIELD(probekit_probe, key_styles, styles),
			FIELD(probekit_probe, is_skipped, u32), FIELD(probekit_probe, name, 0)),
		RECORDS(labels, probekit_label, FIELD(probekit_label, value, u64), FIELD(probekit_label, probe, u32),
			FIELD(probekit_label, key, u32), FIELD(probekit_label, name, 0)),
		RECORDS(states, probekit_state, FIELD(probekit_state, value, u64), FIELD(probekit_state, set, u64),
			FIELD(probekit_state, name, 0)),
		RECORDS(files, probekit_file, FIELD(probekit_file, build_id, build_id), FIELD(probekit_file, path, 0)),
		RECORDS_OF(extension, coverage, probekit_coverage, FIELD(probekit_coverage, partial, u64)),
		RECORDS_OF(extension, probed_files, probekit_probed_file,
			   FIELD(probekit_probed_file, stamp, add_stamp(builder)),
			   FIELD(probekit_probed_file, path, 0)),
		RECORDS_OF(extension, file_uses, probekit_file_use, FIELD(probekit_file_use, probe, u32),
			   FIELD(probekit_file_use, file, u32)));
}

int pin_types_load(struct pin_types *types, const struct plan *plan, const struct pin_layout *layout, size_t meta_size)
{
	struct builder builder = { .btf = btf__new_empty() };

	*types = (struct pin_types){ .btf = builder.btf };
	if (!builder.btf)
		return -errno;
	add_basic_types(&builder);
	int build_id = add_array(&builder, builder.u8, PROBEKIT_BUILD_ID_SIZE);

	types->of[PIN_META].key = builder.u32;
	types->of[PIN_META].value = add_meta(&builder, layout, meta_size, build_id);
	types->of[PIN_TOTALS].key = add_totals_key(&builder, plan);
	types->of[PIN_TOTALS].value = add_total(&builder);
	types->of[PIN_BUCKETS].key = ADD_STRUCT(&builder, "probekit_bucket_key", sizeof(struct probekit_bucket_key),
						FIELD(probekit_bucket_key, row, builder.u64),
						FIELD(probekit_bucket_key, bucket, builder.s64));
	types->of[PIN_BUCKETS].value = types->of[PIN_STACKS].key = builder.u64;
	types->of[PIN_STACKS].value = add_stack(&builder, build_id);
	arena_free(&builder.arena);
	return btf__load_into_kernel(builder.btf) ?: btf__fd(builder.btf);
}

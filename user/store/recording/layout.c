#include "store/recording/layout.h"

#include "store/recording/views.h"

#define SUM_COLUMNS ", sum, sum_unreadable"
#define SUM_FIELDS 2
#define HIST_COLUMNS ", hist_min, hist_max, hist_sum, hist_unreadable, buckets"
#define HIST_FIELDS 5

/* A column that may hold a number beyond 64 bits has no type, as SQLite would make a real of that. */
static const char fixed_tables[] =
	"CREATE TABLE shape(key_count INTEGER, sum, sum_style INTEGER, hist, hist_style INTEGER, event,\n"
	"  is_clock INTEGER, has_off_cpu INTEGER, has_stack INTEGER, is_by_stack INTEGER, checksum INTEGER);\n"
	"CREATE TABLE keys(position INTEGER PRIMARY KEY, name, is_stack INTEGER, checksum INTEGER);\n"
	"CREATE TABLE runs(id INTEGER PRIMARY KEY, host, scope, version, sample_ns INTEGER, has_unfinished INTEGER,\n"
	"  selection, contents INTEGER, checksum INTEGER);\n"
	"CREATE TABLE probes(run INTEGER, name, partial INTEGER, is_skipped INTEGER);\n"
	"CREATE TABLE changed_files(run INTEGER, path);\n"
	"CREATE TABLE segments(id INTEGER PRIMARY KEY, size INTEGER, contents INTEGER, checksum INTEGER);\n"
	"CREATE TABLE cells(id INTEGER PRIMARY KEY, kind TEXT, style INTEGER, value, label, is_cut INTEGER);\n"
	"CREATE TABLE frames(id INTEGER PRIMARY KEY, function, file, offset INTEGER, is_kernel INTEGER,\n"
	"  is_inlined INTEGER, kind INTEGER);\n"
	"CREATE TABLE stacks(id INTEGER PRIMARY KEY, caller INTEGER, frame INTEGER);\n"
	"CREATE TABLE intervals(id INTEGER PRIMARY KEY, run INTEGER, segment INTEGER, start_ns INTEGER,\n"
	"  end_ns INTEGER, contents INTEGER, checksum INTEGER);\n"
	"CREATE TABLE counters(interval INTEGER, name TEXT, change INTEGER, PRIMARY KEY(interval, name))\n"
	"  WITHOUT ROWID;\n";

struct recording_shape recording_shape_of(const struct schema *schema)
{
	struct recording_shape shape = { schema->key_count, .sum = schema->sum, .hist = schema->hist,
					 .profile = schema->profile };

	for (uint32_t i = 0; i < schema->key_count; i++) {
		shape.keys[i] = schema->keys[i].name;
		shape.is_stack[i] = schema->records.key_slots[i] == schema->records.stack_slot;
	}
	return shape;
}

const char *recording_shape_text(const struct recording_shape *shape, struct arena *arena)
{
	const char *text =
		shape->profile.event ? arena_printf(arena, "a profile of %s", shape->profile.event) : "totals";

	for (uint32_t i = 0; i < shape->key_count; i++)
		text = arena_printf(arena, "%s%s%s%s", text, i ? "," : " by ", shape->keys[i],
				    shape->is_stack[i] && strcmp(shape->keys[i], "stack") != 0 ? "=stack" : "");
	if (shape->profile.has_off_cpu)
		text = arena_printf(arena, "%s --wall", text);
	if (shape->sum.name && !shape->profile.event)
		text = arena_printf(arena, "%s --sum %s", text, shape->sum.name);
	return shape->hist.name ? arena_printf(arena, "%s --hist %s", text, shape->hist.name) : text;
}

const char *layout_key_columns(const struct recording_shape *shape, struct arena *arena)
{
	const char *columns = "";

	for (uint32_t i = 0; i < shape->key_count; i++)
		columns = arena_printf(arena, "%s, key%u", columns, i + 1);
	return columns;
}

const char *layout_measure_columns(const struct recording_shape *shape, struct arena *arena)
{
	return arena_printf(arena, "%s%s", shape->sum.name ? SUM_COLUMNS : "", shape->hist.name ? HIST_COLUMNS : "");
}

size_t layout_measure_count(const struct recording_shape *shape)
{
	return (shape->sum.name ? SUM_FIELDS : 0) + (shape->hist.name ? HIST_FIELDS : 0);
}

const char *layout_insertion(const char *table, size_t count, struct arena *arena)
{
	const char *places = "?";

	for (size_t i = 1; i < count; i++)
		places = arena_printf(arena, "%s,?", places);
	return arena_printf(arena, "INSERT INTO %s VALUES(%s)", table, places);
}

static void write_shape(struct database *database, const struct recording_shape *shape)
{
	const struct schema_profile *profile = &shape->profile;

	database_put_checked(database, "INSERT INTO shape VALUES(?,?,?,?,?,?,?,?,?,?,?)",
			     FIELDS(field_integer(shape->key_count), field_text(shape->sum.name),
				    field_integer(shape->sum.style), field_text(shape->hist.name),
				    field_integer(shape->hist.style), field_text(profile->event),
				    field_integer(profile->is_clock), field_integer(profile->has_off_cpu),
				    field_integer(profile->has_stack), field_integer(profile->is_by_stack)));
	for (uint32_t i = 0; i < shape->key_count; i++)
		database_put_checked(
			database, "INSERT INTO keys VALUES(?,?,?,?)",
			FIELDS(field_integer(i + 1), field_text(shape->keys[i]), field_integer(shape->is_stack[i])));
}

int layout_create(struct database *database, const struct recording_shape *shape)
{
	struct arena arena = { 0 };

	/* With no journal on disk, a kill cannot leave one that only a writer could roll back. */
	database_run(database,
		     arena_printf(&arena,
				  "PRAGMA journal_mode = MEMORY; PRAGMA auto_vacuum = INCREMENTAL; BEGIN;\n"
				  "PRAGMA application_id = %d; PRAGMA user_version = %d;\n%s"
				  "CREATE TABLE series(id INTEGER PRIMARY KEY, probe INTEGER, is_other INTEGER%s);\n"
				  "CREATE TABLE totals(interval INTEGER, series INTEGER, count INTEGER%s,\n"
				  "  PRIMARY KEY(interval, series)) WITHOUT ROWID;\n%s",
				  RECORDING_APPLICATION_ID, RECORDING_VERSION, fixed_tables,
				  layout_key_columns(shape, &arena), layout_measure_columns(shape, &arena),
				  views_definition(shape->keys, shape->is_stack, shape->key_count, shape->sum.name,
						   shape->hist.name, &arena)));
	write_shape(database, shape);
	arena_free(&arena);
	return database_run(database, "COMMIT");
}

static bool is_style_of_measure(const struct field *style)
{
	return style->integer >= 0 && style->integer <= PROBEKIT_FLAGS;
}

static bool read_keys(struct database *database, struct recording_shape *shape, struct arena *arena)
{
	struct sqlite3_stmt *query =
		database_query(database, "SELECT position, name, is_stack, checksum FROM keys ORDER BY 1", NULL, 0);
	struct field fields[3];

	while (database_next_checked(database, query, fields, COUNT_OF(fields))) {
		if (shape->key_count == PROBEKIT_MAX_KEYS || fields[1].type != FIELD_TEXT)
			return false;
		shape->keys[shape->key_count] = field_copy_text(&fields[1], arena);
		shape->is_stack[shape->key_count++] = fields[2].integer;
	}
	return true;
}

static bool is_whole_profile(const struct recording_shape *shape)
{
	return shape->key_count && shape->sum.name && !shape->hist.name &&
	       (!shape->profile.has_stack || shape->is_stack[shape->key_count - 1]);
}

int layout_read_shape(struct database *database, struct recording_shape *shape, struct arena *arena)
{
	struct sqlite3_stmt *query =
		database_query(database,
			       "SELECT key_count, sum, sum_style, hist, hist_style, event, is_clock, "
			       "has_off_cpu, has_stack, is_by_stack, checksum FROM shape",
			       NULL, 0);
	struct field fields[10];

	if (!database_next_checked(database, query, fields, COUNT_OF(fields)) || !is_style_of_measure(&fields[2]) ||
	    !is_style_of_measure(&fields[4]))
		return database_fail_damaged(database, "it does not say what it holds");
	int64_t key_count = fields[0].integer;

	*shape = (struct recording_shape){
		.sum = { field_copy_text(&fields[1], arena), (enum probekit_style)fields[2].integer },
		.hist = { field_copy_text(&fields[3], arena), (enum probekit_style)fields[4].integer },
		.profile = { .event = field_copy_text(&fields[5], arena),
			     .is_clock = fields[6].integer,
			     .has_off_cpu = fields[7].integer,
			     .has_stack = fields[8].integer,
			     .is_by_stack = fields[9].integer },
	};
	if (database_next(database, query, NULL, 0) || !read_keys(database, shape, arena) ||
	    shape->key_count != key_count || (shape->profile.event && !is_whole_profile(shape)))
		return database_fail_damaged(database, "its keys do not fit together");
	return database->has_failed ? -1 : 0;
}

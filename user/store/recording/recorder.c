/*
 * While it is written, a recording is in SQLite's WAL mode, so readers and the writer never wait for each other. Each
 * second is then also copied into the file itself, so the file alone has all that a killed tracer wrote. At a clean end
 * it leaves WAL mode, and is a single file that can be read wherever it is put.
 */
#include "store/recording/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "report/totals.h"
#include "store/recording/counters.h"
#include "store/recording/dictionary.h"
#include "store/recording/expiry.h"
#include "store/recording/measures.h"

/* A segment of this many entries takes about 40 MB of the writer's memory. */
#define FULL_SEGMENT_SIZE 500000
/* With --keep, the dictionary outlasts the seconds by at most this part of that time. */
#define SEGMENTS_PER_KEEP 4
/* A killed tracer's helpers can hold its lock for a moment. */
#define LOCK_TRIES 50
#define LOCK_PAUSE_US 20000

struct recorder {
	struct database database;
	struct recording_shape shape;
	struct dictionary dictionary;
	int lock; /* of the file; closing it would also drop SQLite's locks */
	bool made_file, has_added, is_in_wal_mode;
	uint64_t keep_ns, segment_start_ns;

	const char *scope, *selection, *totals_insertion;
	int64_t run, first_entry, next_interval;
	uint32_t run_contents;
	uint64_t counters[COUNTER_COUNT];
	struct arena arena;
};

static int open_and_lock(struct recorder *recorder)
{
	const char *path = recorder->database.path;
	struct stat status;
	bool exists = stat(path, &status) == 0;

	if (exists && !S_ISREG(status.st_mode))
		return fail_input_hint("name a file for the recording", "%s is not a regular file", path);
	recorder->lock = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (exists ? 0 : O_CREAT), 0666);
	if (recorder->lock < 0) {
		error_set(errno == ENOENT || errno == ENOTDIR ? STATUS_BAD_INPUT : STATUS_REFUSED,
			  "cannot record to %s: %s", path, strerror(errno));
		return fail_hint("name a file in a folder that exists and can be written to");
	}
	for (int try = 1; flock(recorder->lock, LOCK_EX | LOCK_NB); try++) {
		if (errno != EWOULDBLOCK)
			return fail_system("cannot lock %s: %s", path, strerror(errno));
		if (try == LOCK_TRIES)
			return fail_input_hint("end that one, or name another file", "another trace is recording to %s",
					       path);
		usleep(LOCK_PAUSE_US);
	}
	recorder->made_file = !exists && lseek(recorder->lock, 0, SEEK_END) == 0;
	return 0;
}

/* It only reads, as SQLite may change a file that it has opened for writing. */
static int check_can_continue(struct recorder *recorder)
{
	struct database existing = { .path = recorder->database.path };
	struct recording_shape shape;
	int failed = database_open_to_read(&existing) || layout_read_shape(&existing, &shape, &recorder->arena);

	database_close(&existing);
	if (failed)
		return fail_hint("it was left as it is; to start a new recording, name another file");
	const char *held = recording_shape_text(&shape, &recorder->arena);
	const char *wanted = recording_shape_text(&recorder->shape, &recorder->arena);

	if (text_equals(held, wanted))
		return 0;
	error_set(STATUS_BAD_INPUT, "%s holds %s, so it cannot be continued with %s", existing.path, held, wanted);
	return fail_hint("give the same keys, or name another file");
}

static void begin_segment(struct recorder *recorder, int64_t first_id)
{
	dictionary_free(&recorder->dictionary);
	recorder->dictionary = (struct dictionary){ &recorder->database, &recorder->shape, .first_id = first_id };
	recorder->segment_start_ns = 0;
}

static int64_t next_id(struct database *database, const char *sql)
{
	int64_t id = database_number(database, sql, NULL, 1);

	if (id < 1 || id > INT64_MAX / 2)
		database_fail_damaged(database, "an id is out of range");
	return id;
}

static int open_database(struct recorder *recorder)
{
	struct database *database = &recorder->database;
	bool is_empty = lseek(recorder->lock, 0, SEEK_END) == 0;

	if ((!is_empty && check_can_continue(recorder)) || database_open_to_write(database) ||
	    (is_empty && layout_create(database, &recorder->shape)))
		return -1;
	recorder->run = next_id(database, "SELECT max(id) + 1 FROM runs");
	recorder->next_interval = next_id(database, "SELECT max(id) + 1 FROM intervals");
	recorder->first_entry = next_id(database, "SELECT max(id + size) + 1 FROM segments");
	begin_segment(recorder, recorder->first_entry);
	recorder->is_in_wal_mode = !database_run(database, "PRAGMA journal_mode = WAL");
	return database_run(database, "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 1;"
				      "PRAGMA journal_size_limit = 4000000; PRAGMA secure_delete = FAST;"
				      "BEGIN IMMEDIATE; COMMIT");
}

struct recorder *recorder_open(const struct recorder_options *options, const struct schema *schema)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));
	struct arena *arena = &recorder->arena;

	*recorder = (struct recorder){ .shape = recording_shape_of(schema), .lock = -1, .keep_ns = options->keep_ns };
	recorder->database.path = arena_strdup(arena, options->path);
	recorder->scope = arena_strdup(arena, options->scope);
	recorder->selection = arena_strdup(arena, options->selection ?: "");
	recorder->totals_insertion = layout_insertion("totals", 3 + layout_measure_count(&recorder->shape), arena);
	if (open_and_lock(recorder) == 0 && open_database(recorder) == 0)
		return recorder;
	recorder_close(recorder);
	return NULL;
}

/* Gives the checksum of the rows that describe the run. With no `database`, it only works that out. */
static uint32_t put_run_details(struct database *database, struct field run, const struct summary *summary)
{
	uint32_t contents = 0;

	vec_each(probe, &summary->schema->probes) {
		const struct field fields[] = { run, field_text(probe->name), field_integer(probe->partial),
						field_integer(probe->is_skipped) };

		contents += fields_checksum(fields, COUNT_OF(fields));
		if (database)
			database_put(database, "INSERT INTO probes VALUES(?,?,?,?)", fields, COUNT_OF(fields));
	}
	vec_each(path, &summary->changed_files) {
		const struct field fields[] = { run, field_text(*path) };

		contents += fields_checksum(fields, COUNT_OF(fields));
		if (database)
			database_put(database, "INSERT INTO changed_files VALUES(?,?)", fields, COUNT_OF(fields));
	}
	return contents;
}

/* Probes can turn up, and become partial, at any time. */
static void write_run_if_changed(struct recorder *recorder, const struct summary *summary)
{
	struct database *database = &recorder->database;
	struct field run = field_integer((uint64_t)recorder->run);
	struct utsname machine = { 0 };

	if (recorder->has_added && put_run_details(NULL, run, summary) == recorder->run_contents)
		return;
	uname(&machine);
	database_put(database, "DELETE FROM probes WHERE run = ?", &run, 1);
	database_put(database, "DELETE FROM changed_files WHERE run = ?", &run, 1);
	recorder->run_contents = put_run_details(database, run, summary);
	database_put_checked(database, "INSERT OR REPLACE INTO runs VALUES(?,?,?,?,?,?,?,?,?)",
			     FIELDS(run, field_text(machine.nodename), field_text(recorder->scope),
				    field_text(PROBEKIT_VERSION), field_integer(summary->schema->profile.sample_ns),
				    field_integer(summary->reports_unfinished), field_text(recorder->selection),
				    field_integer(recorder->run_contents)));
}

struct numbered_row {
	int64_t series;
	const struct row *row;
};

static int compare_series(const void *left, const void *right)
{
	return ORDER_OF(((const struct numbered_row *)left)->series, ((const struct numbered_row *)right)->series);
}

/* In the order of their key, rows fill SQLite's pages. Those that differ only within a function are one series. */
static uint32_t write_totals(struct recorder *recorder, struct field interval, const struct table *change)
{
	struct arena scratch = { 0 };
	struct numbered_row *rows = arena_array(&scratch, change->rows.count, sizeof(*rows));
	size_t count = 0, field_count = 3 + layout_measure_count(&recorder->shape);
	uint32_t contents = 0;

	vec_each(row, &change->rows)
		if ((*row)->count || (*row)->sum || (*row)->hist.bucket_count)
			rows[count++] = (struct numbered_row){ dictionary_series(&recorder->dictionary, *row), *row };
	dictionary_end_table(&recorder->dictionary);
	qsort(rows, count, sizeof(*rows), compare_series);
	for (size_t i = 0; i < count;) {
		struct field fields[MAX_FIELDS] = { interval, field_integer((uint64_t)rows[i].series) };
		struct row total = { 0 };

		for (; i < count && rows[i].series == fields[1].integer; i++)
			row_add(&total, rows[i].row, recorder->shape.hist.name, &scratch);
		measures_to_fields(&recorder->shape, &total, fields + 2, &scratch);
		database_put(&recorder->database, recorder->totals_insertion, fields, field_count);
		contents += fields_checksum(fields + 1, field_count - 1);
	}
	arena_free(&scratch);
	return contents;
}

/* The count of spans that are open can fall, so a change has a sign. */
static uint32_t write_counters(struct recorder *recorder, struct field interval, struct summary summary)
{
	uint32_t contents = 0;

	for (size_t i = 0; i < COUNTER_COUNT; i++) {
		uint64_t change = *counter_in(&summary, i) - recorder->counters[i];

		if (change)
			contents +=
				database_put(&recorder->database, "INSERT INTO counters VALUES(?,?,?)",
					     FIELDS(interval, field_text(counter_at(i).name), field_integer(change)));
		recorder->counters[i] += change;
	}
	return contents;
}

static void renew_segment_if_due(struct recorder *recorder, uint64_t now_ns)
{
	const struct dictionary *dictionary = &recorder->dictionary;
	bool is_old = recorder->keep_ns && recorder->segment_start_ns &&
		      now_ns - recorder->segment_start_ns > recorder->keep_ns / SEGMENTS_PER_KEEP;

	if (dictionary->size && (is_old || dictionary->size >= FULL_SEGMENT_SIZE))
		begin_segment(recorder, dictionary->first_id + dictionary->size);
	recorder->segment_start_ns = recorder->segment_start_ns ?: now_ns;
}

int recorder_add(struct recorder *recorder, const struct table *change, const struct period *period,
		 const struct summary *summary)
{
	struct database *database = &recorder->database;
	struct field interval = field_integer((uint64_t)recorder->next_interval++);

	renew_segment_if_due(recorder, period->time_ns);
	database_run(database, "BEGIN IMMEDIATE");
	write_run_if_changed(recorder, summary);
	uint32_t contents = write_totals(recorder, interval, change) + write_counters(recorder, interval, *summary);

	database_put_checked(database, "INSERT INTO intervals VALUES(?,?,?,?,?,?,?)",
			     FIELDS(interval, field_integer((uint64_t)recorder->run),
				    field_integer((uint64_t)recorder->dictionary.first_id),
				    field_integer(period->time_ns - period->length_ns), field_integer(period->time_ns),
				    field_integer(contents)));
	if (recorder->keep_ns && period->time_ns > recorder->keep_ns)
		expire_some(database, period->time_ns - recorder->keep_ns);
	if (database_run(database, "COMMIT"))
		return -1;
	recorder->has_added = true;
	return 0;
}

int recorder_finish(struct recorder *recorder, struct trace_source *source)
{
	struct database *database = &recorder->database;
	uint64_t end_ns =
		(uint64_t)database_number(database, "SELECT end_ns FROM intervals ORDER BY id DESC LIMIT 1", NULL, 0);

	for (bool has_more = recorder->keep_ns && end_ns > recorder->keep_ns; has_more;) {
		database_run(database, "BEGIN IMMEDIATE");
		has_more = expire_some(database, end_ns - recorder->keep_ns);
		database_run(database, "COMMIT");
	}
	database_run(database, "BEGIN IMMEDIATE");
	dictionary_name_late_frames(database, recorder->first_entry, source);
	return database_run(database, "COMMIT");
}

void recorder_close(struct recorder *recorder)
{
	if (!recorder)
		return;
	/* If a reader or a full disk prevents this, the file stays in WAL mode, and is as sound. */
	if (recorder->is_in_wal_mode)
		database_try(&recorder->database, "PRAGMA busy_timeout = 0; PRAGMA journal_mode = MEMORY");
	database_close(&recorder->database);
	char *made = recorder->made_file && !recorder->has_added ? realpath(recorder->database.path, NULL) : NULL;

	for (const char *const *suffix = (const char *[]){ "-wal", "-shm", "", NULL }; made && *suffix; suffix++)
		unlink(arena_printf(&recorder->arena, "%s%s", made, *suffix));
	free(made);
	if (recorder->lock >= 0)
		close(recorder->lock);
	dictionary_free(&recorder->dictionary);
	arena_free(&recorder->arena);
	free(recorder);
}

#include "store/recording/database.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "output/buffer.h"
#include "store/recording/sqlite.h"

#define BUSY_TIMEOUT_MS 10000
#define LONGEST_VALUE (16 << 20)

/* The start of every SQLite file: see "Database File Format" at sqlite.org. Its numbers are big-endian. */
struct file_header {
	char magic[16];
	uint16_t page_size;
	uint8_t write_version, read_version;
	uint32_t unused[10];
	uint32_t user_version, incremental_vacuum, application_id;
};

#define WAL_READ_VERSION 2

int database_fail_damaged(struct database *database, const char *what)
{
	if (database->has_failed)
		return -1;
	database->has_failed = true;
	error_set(STATUS_BAD_INPUT, "the recording %s is damaged: %s", database->path, what);
	return fail_hint("copy it again, with its -wal file if it has one; one that is being written is copied by "
			 "sqlite3 FILE '.backup COPY'");
}

int database_fail(struct database *database)
{
	if (database->has_failed)
		return -1;
	int code = sqlite.errcode(database->connection), cause = sqlite.system_errno(database->connection);
	const char *message = sqlite.errmsg(database->connection);

	/* Our statements are right, so a plain error means that a table or a column is missing. */
	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_TOOBIG || code == SQLITE_CONSTRAINT ||
	    code == SQLITE_ERROR)
		return database_fail_damaged(database, message);
	if (cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
		message = strerror(cause);
	database->has_failed = true;
	error_set(STATUS_REFUSED, "cannot %s %s: %s", database->is_writing ? "record to" : "read", database->path,
		  message);
	if (database->is_writing && (code == SQLITE_FULL || code == SQLITE_IOERR))
		error_hint("the seconds before this one are safe; make room, or bound the recording with --keep TIME");
	return -1;
}

/* The file may be anyone's work, so none of the SQL that is stored in it may run. */
static int connect_to(struct database *database, const char *path, const char *parameters, int flags)
{
	struct buffer uri = { 0 };

	if (sqlite_load())
		return -1;
	put(&uri, "file:");
	for (const unsigned char *at = (const unsigned char *)path; *at; at++)
		put_format(&uri, "%%%02x", *at);
	put_format(&uri, "%s%c", parameters, '\0');
	int result =
		sqlite.open_v2(uri.data, &database->connection, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);

	buffer_free(&uri);
	if (result != SQLITE_OK)
		return database_fail(database);
	sqlite.busy_timeout(database->connection, BUSY_TIMEOUT_MS);
	sqlite.limit(database->connection, SQLITE_LIMIT_LENGTH, LONGEST_VALUE);
	sqlite.db_config(database->connection, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite.db_config(database->connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite.db_config(database->connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite.db_config(database->connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	return database_run(database, "PRAGMA cell_size_check = ON");
}

static int check_header(struct database *database, struct file_header *header)
{
	int file = open_regular_file(database->path);

	if (file < 0)
		return -1;
	ssize_t size = pread(file, header, sizeof(*header), 0);
	int cause = errno;

	close(file);
	if (size < 0)
		return fail_system("cannot read %s: %s", database->path, strerror(cause));
	if (size != sizeof(*header) || memcmp(header->magic, "SQLite format 3", sizeof(header->magic)) != 0 ||
	    be32toh(header->application_id) != RECORDING_APPLICATION_ID)
		return fail_input_hint("name a file that --record FILE made", "%s is not a Probekit recording%s",
				       database->path, size ? "" : ": it is empty");
	uint32_t version = be32toh(header->user_version);

	if (version > RECORDING_VERSION)
		return fail_input_hint("use the newer Probekit that made it",
				       "%s is a recording of version %" PRIu32 ", and this Probekit knows version %d",
				       database->path, version, RECORDING_VERSION);
	return version ? 0 : database_fail_damaged(database, "it has no version");
}

static bool has_companion(const char *path, const char *suffix)
{
	char *name = xasprintf("%s%s", path, suffix);
	bool exists = access(name, F_OK) == 0;

	free(name);
	return exists;
}

/*
 * To read a file that is in WAL mode, SQLite makes a -wal and a -shm file beside it. A reader may have no right to, and
 * should leave nothing behind. With no -wal file there is no writer, and the file has it all, so it is read as it is.
 */
static const char *parameters_for_reading(const char *path, const struct file_header *header)
{
	if (header->read_version == WAL_READ_VERSION && !has_companion(path, "-wal"))
		return "?immutable=1";
	return has_companion(path, "-shm") ? "?readonly_shm=1" : "";
}

int database_open_to_read(struct database *database)
{
	struct file_header header = { 0 };

	if (check_header(database, &header))
		return -1;
	char *path = realpath(database->path, NULL);
	int failed = path ? connect_to(database, path, parameters_for_reading(path, &header), SQLITE_OPEN_READONLY)
			  : fail_system("cannot read %s: %s", database->path, strerror(errno));

	free(path);
	return failed;
}

int database_open_to_write(struct database *database)
{
	char *path = realpath(database->path, NULL);

	database->is_writing = true;
	int failed = path ? connect_to(database, path, "", SQLITE_OPEN_READWRITE)
			  : fail_system("cannot record to %s: %s", database->path, strerror(errno));

	free(path);
	return failed;
}

void database_close(struct database *database)
{
	hashmap_each(entry, &database->statements)
		sqlite.finalize(entry->value);
	hashmap_free(&database->statements);
	if (database->connection)
		sqlite.close(database->connection);
	database->connection = NULL;
}

int database_run(struct database *database, const char *sql)
{
	if (database->has_failed || sqlite.exec(database->connection, sql, NULL, NULL, NULL) != SQLITE_OK)
		return database_fail(database);
	return 0;
}

void database_try(struct database *database, const char *sql)
{
	sqlite.exec(database->connection, sql, NULL, NULL, NULL);
}

/* Other readers of SQLite decode TEXT as UTF-8, and end it at a zero byte. */
static bool suits_text_type(const char *text, size_t length)
{
	uint32_t code_point;

	for (size_t at = 0, size; at < length; at += size)
		if (!(size = utf8_decode(text + at, length - at, &code_point)) || !code_point)
			return false;
	return true;
}

static int bind_field(sqlite3_stmt *statement, int position, const struct field *field)
{
	if (field->type == FIELD_INTEGER)
		return sqlite.bind_int64(statement, position, field->integer);
	if (field->type == FIELD_REAL)
		return sqlite.bind_double(statement, position, field->real);
	if (field->type == FIELD_NULL)
		return sqlite.bind_null(statement, position);
	if (suits_text_type(field->text, field->length))
		return sqlite.bind_text64(statement, position, field->text, field->length, SQLITE_STATIC, SQLITE_UTF8);
	return sqlite.bind_blob64(statement, position, field->text, field->length, SQLITE_STATIC);
}

sqlite3_stmt *database_query(struct database *database, const char *sql, const struct field *values, size_t count)
{
	if (database->has_failed)
		return NULL;
	void **kept = hashmap_slot(&database->statements, sql, strlen(sql));
	sqlite3_stmt *statement = *kept;
	int result = statement ? SQLITE_OK : sqlite.prepare_v2(database->connection, sql, -1, &statement, NULL);

	*kept = statement;
	sqlite.reset(statement);
	for (size_t i = 0; result == SQLITE_OK && i < count; i++)
		result = bind_field(statement, (int)i + 1, &values[i]);
	if (result != SQLITE_OK)
		database_fail(database);
	return statement;
}

static void read_field(sqlite3_stmt *query, int column, struct field *field)
{
	int type = sqlite.column_type(query, column);

	if (type == SQLITE_INTEGER) {
		*field = field_integer((uint64_t)sqlite.column_int64(query, column));
	} else if (type == SQLITE_FLOAT) {
		*field = (struct field){ FIELD_REAL, .real = sqlite.column_double(query, column) };
	} else if (type == SQLITE_NULL) {
		*field = (struct field){ .type = FIELD_NULL };
	} else {
		const char *bytes = sqlite.column_blob(query, column);

		*field = field_bytes(bytes, bytes ? (size_t)sqlite.column_bytes(query, column) : 0);
	}
}

bool database_next(struct database *database, sqlite3_stmt *query, struct field *fields, size_t count)
{
	int result = database->has_failed ? SQLITE_DONE : sqlite.step(query);

	if (result != SQLITE_ROW && result != SQLITE_DONE)
		database_fail(database);
	for (size_t i = 0; result == SQLITE_ROW && i < count; i++)
		read_field(query, (int)i, &fields[i]);
	return result == SQLITE_ROW;
}

bool database_next_checked(struct database *database, sqlite3_stmt *query, struct field *fields, size_t count)
{
	if (!database_next(database, query, fields, count))
		return false;
	if (sqlite.column_int64(query, (int)count) != fields_checksum(fields, count))
		database_fail_damaged(database, "a row does not match its checksum");
	return !database->has_failed;
}

void database_end_query(sqlite3_stmt *query)
{
	sqlite.reset(query);
}

int64_t database_number(struct database *database, const char *sql, const struct field *value, int64_t absent)
{
	sqlite3_stmt *query = database_query(database, sql, value, value != NULL);
	struct field number;
	bool is_there = database_next(database, query, &number, 1) && number.type == FIELD_INTEGER;

	database_end_query(query);
	return is_there ? number.integer : absent;
}

uint32_t database_put(struct database *database, const char *sql, const struct field *values, size_t count)
{
	database_next(database, database_query(database, sql, values, count), NULL, 0);
	return fields_checksum(values, count);
}

void database_put_checked(struct database *database, const char *sql, const struct field *values, size_t count)
{
	struct field fields[MAX_FIELDS];

	memcpy(fields, values, count * sizeof(*values));
	fields[count] = field_integer(fields_checksum(values, count));
	database_put(database, sql, fields, count + 1);
}

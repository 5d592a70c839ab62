/* libsqlite3 is loaded when a recording is first opened, so that a trace that does not record never pays for it. */
#pragma once

#include <sqlite3.h>

#define SQLITE_FUNCTIONS(X)                                                                                            \
	X(bind_blob64)                                                                                                 \
	X(bind_double)                                                                                                 \
	X(bind_int64)                                                                                                  \
	X(bind_null)                                                                                                   \
	X(bind_text64)                                                                                                 \
	X(busy_timeout)                                                                                                \
	X(close)                                                                                                       \
	X(column_blob)                                                                                                 \
	X(column_bytes)                                                                                                \
	X(column_double)                                                                                               \
	X(column_int64)                                                                                                \
	X(column_type)                                                                                                 \
	X(db_config)                                                                                                   \
	X(errcode)                                                                                                     \
	X(errmsg)                                                                                                      \
	X(exec)                                                                                                        \
	X(finalize)                                                                                                    \
	X(limit)                                                                                                       \
	X(open_v2)                                                                                                     \
	X(prepare_v2)                                                                                                  \
	X(reset)                                                                                                       \
	X(step)                                                                                                        \
	X(system_errno)

/* sqlite.step is sqlite3_step(), and so on. */
struct sqlite_functions {
#define DECLARE(name) typeof(sqlite3_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
	SQLITE_FUNCTIONS(DECLARE)
#undef DECLARE
};

extern struct sqlite_functions sqlite;

int sqlite_load(void);

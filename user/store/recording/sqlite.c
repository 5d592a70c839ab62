#include "store/recording/sqlite.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/linkage.h"

struct sqlite_functions sqlite;

/* Only the static build is linked with these. */
#define MAY_BE_ABSENT(name) extern typeof(sqlite3_##name) sqlite3_##name __attribute__((weak));
SQLITE_FUNCTIONS(MAY_BE_ABSENT)

int sqlite_load(void)
{
	if (is_static_build()) {
#define LINKED(name) sqlite3_##name,
		sqlite = (struct sqlite_functions){ SQLITE_FUNCTIONS(LINKED) };
		return 0;
	}
	void *library = dlopen("libsqlite3.so.0", RTLD_NOW);
	bool has_all = library != NULL;

#define FIND(name) has_all = has_all && (sqlite.name = dlsym(library, "sqlite3_" #name));
	SQLITE_FUNCTIONS(FIND)
#undef FIND
	return has_all ? 0 : fail_system_hint("install libsqlite3-0", "recordings need SQLite: %s", dlerror());
}

#include "store/recording/sqlite.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct sqlite_functions sqlite;

int sqlite_load(void)
{
	void *library = dlopen("libsqlite3.so.0", RTLD_NOW);
	bool has_all = library != NULL;

#define FIND(name) has_all = has_all && (sqlite.name = dlsym(library, "sqlite3_" #name));
	SQLITE_FUNCTIONS(FIND)
#undef FIND
	return has_all ? 0 : fail_system_hint("install libsqlite3-0", "recordings need SQLite: %s", dlerror());
}

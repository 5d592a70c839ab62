/*
 * libdebuginfod brings in libcurl and some thirty other libraries, which would slow every start. So it is loaded at
 * the first question, as libdw loads it.
 */
#include "binary/elf/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/linkage.h"
#include "base/log.h"

#define QUIET_WAIT_NS NS_PER_SECOND
/* libdebuginfod's own limit is 90 s, and it then tries twice more. */
#define DEFAULT_STALL_SECONDS 10

static struct {
	typeof(debuginfod_begin) *begin;
	typeof(debuginfod_end) *end;
	typeof(debuginfod_find_debuginfo) *find_debuginfo;
	typeof(debuginfod_set_progressfn) *set_progressfn;
	bool has_failed;
} library;

/* Only the main thread asks, so there is one at a time. */
static struct download {
	const char *name;
	uint64_t began_ns, advanced_ns, stall_limit_ns; /* the limit is 0 if there is none */
	long received;
	bool was_announced, has_stalled;
} download;

static bool load_library(void)
{
	void *handle = is_static_build() ? NULL : dlopen(DEBUGINFOD_SONAME, RTLD_NOW);

	if (handle && (library.begin = dlsym(handle, "debuginfod_begin")) &&
	    (library.end = dlsym(handle, "debuginfod_end")) &&
	    (library.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo")) &&
	    (library.set_progressfn = dlsym(handle, "debuginfod_set_progressfn")))
		return true;
	if (is_static_build())
		log_warning(
			"DEBUGINFOD_URLS is not used by the static build; fetch the debug file, and give --debug-dir");
	else
		log_warning("DEBUGINFOD_URLS is not used: %s; install libdebuginfod1", dlerror());
	library.has_failed = true;
	return false;
}

static uint64_t stall_limit_ns(void)
{
	const char *setting = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
	long seconds = setting ? strtol(setting, NULL, 10) : DEFAULT_STALL_SECONDS;

	return seconds > 0 && seconds <= INT32_MAX ? (uint64_t)seconds * NS_PER_SECOND : 0;
}

/* Called at least once a second. Until a server answers, `done` counts the calls, and `total` is 0. */
static int note_progress(debuginfod_client *client __attribute__((unused)), long done, long total)
{
	uint64_t now = monotonic_ns();

	if (total > 0 && done != download.received) {
		download.received = done;
		download.advanced_ns = now;
	}
	if (!download.was_announced && now - download.began_ns >= QUIET_WAIT_NS) {
		log_line("Waiting for the debug file of %s from DEBUGINFOD_URLS; unset that to go without.",
			 download.name);
		download.was_announced = true;
	}
	download.has_stalled = download.stall_limit_ns && now - download.advanced_ns >= download.stall_limit_ns;
	return download.has_stalled;
}

static int ask_servers(const uint8_t *id, size_t size, const char *name, char **path)
{
	debuginfod_client *client = library.begin();
	uint64_t now = monotonic_ns();

	if (!client)
		return -ENOMEM;
	download = (struct download){ name, now, now, .stall_limit_ns = stall_limit_ns() };
	library.set_progressfn(client, note_progress);
	int fd = library.find_debuginfo(client, id, (int)size, path);

	library.end(client);
	if (fd < 0)
		return download.has_stalled ? -ETIMEDOUT : fd;
	close(fd);
	return 0;
}

char *debuginfod_fetch(const uint8_t *id, size_t size, const char *name)
{
	const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
	char *path = NULL;

	/* The thread that follows processes works while a thread of the target waits, so it must not wait itself. */
	if (!size || !servers || !servers[strspn(servers, " ")] || gettid() != getpid())
		return NULL;
	if (library.has_failed || (!library.begin && !load_library()))
		return NULL;
	int error = -ask_servers(id, size, name, &path);

	if (!error) {
		log_verbose("debuginfod gave %s for %s", path, name);
		return path;
	}
	if (error == ENOENT) {
		log_verbose("debuginfod has no debug file for %s", name);
	} else {
		log_warning("no debug file for %s from DEBUGINFOD_URLS (%s); its servers are not asked again", name,
			    strerror(error));
		library.has_failed = true;
	}
	return NULL;
}

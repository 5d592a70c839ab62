#include "sys/kernel/tracefs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/error.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* The mount is attached to no namespace, so nobody else sees it, and it goes with the last descriptor into it. */
static int open_in_detached_mount(void)
{
	int context = fsopen("tracefs", FSOPEN_CLOEXEC);

	if (context < 0)
		return -errno;
	int mount = fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0)
			    ? -1
			    : fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	int events = mount < 0 ? -1 : openat(mount, "events", FOLDER_FLAGS);
	int cause = errno;

	if (mount >= 0)
		close(mount);
	close(context);
	return events < 0 ? -cause : events;
}

/* Not /sys/kernel/debug/tracing: looking there makes the kernel mount tracefs on it, for good. */
int tracefs_open_events(void)
{
	int events = open("/sys/kernel/tracing/events", FOLDER_FLAGS);

	if (events < 0)
		events = open_in_detached_mount();
	if (events >= 0)
		return events;
	error_set(STATUS_REFUSED, "cannot read the kernel's tracepoints from tracefs: %s", strerror(-events));
	error_hint("%srawtracepoint:NAME, which needs no tracefs",
		   events == -EPERM || events == -EACCES ? "run it with sudo, or use " : "use ");
	errno = -events;
	return -1;
}

static int is_folder(const struct dirent *entry)
{
	return entry->d_type == DT_DIR && entry->d_name[0] != '.';
}

void tracefs_list(int events, const char *folder, struct arena *arena, string_list *names)
{
	struct dirent **entries = NULL;
	int count = scandirat(events, folder, &entries, is_folder, alphasort);

	for (int i = 0; i < count; i++) {
		vec_push(arena, names, arena_strdup(arena, entries[i]->d_name));
		free(entries[i]);
	}
	free(entries);
}

const char *tracefs_read_format(int events, const char *group, const char *name, struct arena *arena)
{
	int descriptor = openat(events, arena_printf(arena, "%s/%s/format", group, name), O_RDONLY | O_CLOEXEC);
	FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
	char *text = NULL;
	size_t room = 0;

	if (!file)
		return NULL;
	const char *copy = getdelim(&text, &room, '\0', file) < 0 ? NULL : arena_strdup(arena, text);

	free(text);
	fclose(file);
	return copy;
}

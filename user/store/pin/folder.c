#include "store/pin/folder.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

#define OUR_PREFIX "pk_"
#define PIN_NAME_SIZE 32

static const char *const kernel_names[PIN_KINDS] = { "pk_meta",	 "pk_totals", "pk_buckets", "pk_stacks",  "pk_python",
						     "pk_link",	 "pk_kprobe", "pk_misses",  "pk_program", "pk_waits",
						     "pk_flush", "pk_spans",  "pk_sweep",   "pk_peeked" };

const char *pin_map_kernel_name(enum pin_kind kind)
{
	return kernel_names[kind];
}

const char *pin_kind_name(enum pin_kind kind)
{
	return kernel_names[kind] + strlen(OUR_PREFIX);
}

static bool is_on_bpffs(const char *path)
{
	struct statfs facts;

	return statfs(path, &facts) == 0 && (uint32_t)facts.f_type == BPF_FS_MAGIC;
}

static int fail_to(const char *action, const char *path, int cause)
{
	bool is_denied = cause == EACCES || cause == EPERM;

	error_set(cause == ENOENT || cause == ENOTDIR || cause == ENAMETOOLONG ? STATUS_BAD_INPUT : STATUS_REFUSED,
		  "cannot %s %s: %s", action, path, strerror(cause));
	if (cause == ENOENT)
		return fail_hint("tracepin list shows the traces that are pinned");
	return is_denied ? fail_hint("run it with sudo; other users can read only a trace that was pinned with --share")
			 : -1;
}

/* Fails, saying how to mount one, unless the path or its nearest parent is on a BPF file system. */
static int pin_path_check(const char *path)
{
	char *copy = xstrdup(path);
	char *nearest = copy;

	while (access(nearest, F_OK) && strchr(nearest, '/') && !text_equals(nearest, "/"))
		nearest = dirname(nearest);
	bool is_on = *path && is_on_bpffs(access(nearest, F_OK) ? "." : nearest);

	free(copy);
	if (is_on)
		return 0;
	error_set(STATUS_BAD_INPUT, "%s is not on a BPF file system (bpffs)", *path ? path : "''");
	if (is_on_bpffs("/sys/fs/bpf"))
		return fail_hint("use a folder in /sys/fs/bpf, or mount another with: mount -t bpf bpf FOLDER");
	return fail_hint("mount one with: mount -t bpf bpf /sys/fs/bpf");
}

/* The length of the part of a real path that is its file system's mount point. */
static size_t mount_point_length(char *real)
{
	for (char *end = real + 1; (end = strchr(end, '/')); end++) {
		*end = '\0';
		bool is_inside = is_on_bpffs(real);

		*end = '/';
		if (is_inside)
			return (size_t)(end - real);
	}
	return strlen(real);
}

const char *pin_path_title(const char *path, struct arena *arena)
{
	char real[PATH_MAX];

	if (!realpath(path, real))
		return path;
	const char *rest = real + mount_point_length(real);

	return arena_strdup(arena, *rest ? rest + 1 : path_basename(real));
}

static int make_folder(const char *path, mode_t mode)
{
	int result = mkdir(path, mode);

	if (result && errno == ENOENT) {
		char *copy = xstrdup(path);

		result = make_folder(dirname(copy), 0755) || mkdir(path, mode);
		free(copy);
	}
	return result && errno != EEXIST ? -1 : 0;
}

static int fail_in_use(const char *path)
{
	error_set(STATUS_BAD_INPUT, "%s is in use", path);
	return fail_hint("choose another folder, or clear a trace there with: tracepin remove %s", path);
}

static void warn_of_closed_parent(const char *path)
{
	char real[PATH_MAX];
	struct stat status;

	if (!realpath(path, real))
		return;
	for (char *end; (end = strrchr(real, '/')) > real;) {
		*end = '\0';
		if (stat(real, &status) == 0 && !(status.st_mode & S_IXOTH)) {
			log_warning("other users cannot reach the shared trace; let them with: chmod o+x %s", real);
			return;
		}
	}
}

static int check_claim(const struct pin_folder *folder)
{
	struct arena scratch = { 0 };
	pin_entry_list entries = { 0 };
	struct stat own, parent;

	if (fstat(folder->fd, &own) || fstatat(folder->fd, "..", &parent, 0))
		return fail_to("use", folder->path, errno);
	if (own.st_dev != parent.st_dev) {
		error_set(STATUS_BAD_INPUT, "%s is a whole file system, and a trace needs a folder of its own",
			  folder->path);
		return fail_hint("for example: --pin %s/NAME", folder->path);
	}
	int failed = pin_folder_list(folder, &scratch, &entries);

	arena_free(&scratch);
	if (!failed && (entries.count || pin_folder_has_tracer(folder)))
		return fail_in_use(folder->path);
	if (!failed && own.st_uid != geteuid())
		return fail_input_hint("choose another folder", "%s belongs to another user", folder->path);
	return failed;
}

/*
 * A tracer holds a lock on its folder, which the kernel drops even if the tracer is killed. It is an fcntl() lock
 * because a reader can test that without taking it, unlike flock(). It is a shared lock, and keeps no other tracer out:
 * of two that get this far, the second fails when it pins its meta.
 */
int pin_folder_claim(struct pin_folder *folder, const char *path, bool is_shared)
{
	if (pin_path_check(path))
		return -1;
	if (make_folder(path, 0700))
		return errno == EPERM && strchr(path, '.')
			       ? fail_input_hint("choose a name without one",
						 "cannot make %s: bpffs allows no '.' in a name", path)
			       : fail_to("make", path, errno);
	if (pin_folder_open(folder, path))
		return -1;
	if (check_claim(folder) || ((fchmod(folder->fd, is_shared ? 0755 : 0700) ||
				     fcntl(folder->fd, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK })) &&
				    fail_to("use", path, errno))) {
		pin_folder_close(folder);
		return -1;
	}
	if (is_shared)
		warn_of_closed_parent(path);
	return 0;
}

bool pin_folder_has_tracer(const struct pin_folder *folder)
{
	struct flock lock = { .l_type = F_WRLCK };

	return fcntl(folder->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

int pin_folder_open(struct pin_folder *folder, const char *path)
{
	*folder = (struct pin_folder){ path, -1 };
	if (pin_path_check(path))
		return -1;
	folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return folder->fd < 0 ? fail_to("open", path, errno) : 0;
}

void pin_folder_close(struct pin_folder *folder)
{
	if (folder->fd >= 0)
		close(folder->fd);
	folder->fd = -1;
}

static enum pin_kind kind_of_name(const char *name)
{
	enum pin_kind kind = 0;

	while (kind < PIN_KINDS &&
	       !(kind < PIN_MAPS ? text_equals(name, pin_kind_name(kind)) : text_starts_with(name, kernel_names[kind])))
		kind++;
	return kind;
}

int pin_folder_list(const struct pin_folder *folder, struct arena *arena, pin_entry_list *entries)
{
	struct dirent **found;
	int count = scandirat(folder->fd, ".", &found, NULL, NULL);

	if (count < 0)
		return fail_to("list", folder->path, errno);
	for (int i = 0; i < count; i++) {
		const char *name = found[i]->d_name;

		if (name[0] != '.')
			vec_push(arena, entries,
				 (struct pin_entry){ found[i]->d_type == DT_REG ? kind_of_name(name) : PIN_KINDS,
						     arena_strdup(arena, name), found[i]->d_type == DT_DIR });
		free(found[i]);
	}
	free(found);
	return 0;
}

/* Of a map, a program or a link: bpf_map_info, bpf_prog_info and bpf_link_info all start with a type and an id. */
static uint32_t pin_object_id(int object)
{
	uint32_t start[2] = { 0 }, size = sizeof(start);

	bpf_obj_get_info_by_fd(object, start, &size);
	return start[1];
}

struct bpf_map_info pin_map_info(int map)
{
	struct bpf_map_info info;
	uint32_t size = sizeof(info);

	memset(&info, 0, size);
	bpf_obj_get_info_by_fd(map, &info, &size);
	return info;
}

static void name_pin(char name[PIN_NAME_SIZE], enum pin_kind kind, int object)
{
	if (kind < PIN_MAPS)
		snprintf(name, PIN_NAME_SIZE, "%s", pin_kind_name(kind));
	else
		snprintf(name, PIN_NAME_SIZE, "%s_%u", kernel_names[kind], pin_object_id(object));
}

/* Through the descriptor, so that it is the folder that was checked, whatever has become of its name. */
static char *path_in(const struct pin_folder *folder, const char *name)
{
	return xasprintf("/proc/self/fd/%d/%s", folder->fd, name);
}

int pin_folder_add(const struct pin_folder *folder, enum pin_kind kind, int object, bool is_shared)
{
	char name[PIN_NAME_SIZE];

	name_pin(name, kind, object);
	char *path = path_in(folder, name);
	int cause = bpf_obj_pin(object, path) || chmod(path, is_shared ? 0644 : 0600) ? errno : 0;

	free(path);
	if (cause == EEXIST)
		return fail_in_use(folder->path);
	return cause ? fail_system("cannot pin %s/%s: %s", folder->path, name, strerror(cause)) : 0;
}

int pin_folder_get_any(const struct pin_folder *folder, const char *name, uint32_t flags)
{
	LIBBPF_OPTS(bpf_obj_get_opts, options, .file_flags = flags);
	char *path = path_in(folder, name);
	int object = bpf_obj_get_opts(path, &options);

	free(path);
	return object;
}

int pin_folder_get(const struct pin_folder *folder, struct pin_entry entry)
{
	char name[PIN_NAME_SIZE];

	if (entry.kind == PIN_KINDS)
		return -EMEDIUMTYPE;
	int object = pin_folder_get_any(folder, entry.name, entry.kind < PIN_MAPS ? BPF_F_RDONLY : 0);

	if (object < 0)
		return object == -EINVAL ? -EMEDIUMTYPE : object;
	struct bpf_map_info map = pin_map_info(object);

	name_pin(name, entry.kind, object);
	if (entry.kind < PIN_MAPS ? !strncmp(map.name, kernel_names[entry.kind], sizeof(map.name))
				  : text_equals(name, entry.name))
		return object;
	close(object);
	return -EMEDIUMTYPE;
}

void *pin_read_value(int map, size_t *size)
{
	struct bpf_map_info info = pin_map_info(map);
	/* Any other kind of map could take a longer key, or give more than one value. */
	bool is_array = info.type == BPF_MAP_TYPE_ARRAY && info.key_size == sizeof(uint32_t);
	void *value = xcalloc(1, is_array ? info.value_size : 1);

	*size = is_array && bpf_map_lookup_elem(map, &(uint32_t){ 0 }, value) == 0 ? info.value_size : 0;
	return value;
}

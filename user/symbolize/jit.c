#include "symbolize/jit.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "sys/proc/mappings.h"
#include "sys/proc/process.h"

#define MAX_MAP_MIB 256
#define MAX_SYMBOLS 4000000
#define MAX_NAME_LENGTH 1024
#define MAX_UNSORTED 1024
#define MAX_HELD_FOLDERS 128
#define CHUNK_SIZE ((size_t)64 * 1024)
#define BEGINNING_SIZE 4096
/* File times come from a coarse clock, which may also be stepped. */
#define CLOCK_SLACK_SECONDS 2

struct jit_map {
	char path[64];
	int folder; /* a container's /tmp; AT_FDCWD where the path is absolute */
	unsigned extra_references;
	uid_t user;
	int64_t start_seconds;
	struct jit_symbols symbols;
	off_t used;
	char ending[64]; /* the last bytes used, which tell a file that grew from one written afresh */
	size_t ending_size;
	uint32_t beginning_crc; /* of the first bytes, for the same purpose */
	struct stat seen;	/* at the last refresh */
};

static size_t held_folders;

static bool take_hex(const char **text, const char *end, uint64_t *number)
{
	char digits[sizeof("0x0123456789abcdef")] = "", *rest;
	const char *space = memchr(*text, ' ', (size_t)(end - *text));

	if (!space || space == *text || (size_t)(space - *text) >= sizeof(digits))
		return false;
	memcpy(digits, *text, (size_t)(space - *text));
	*number = strtoull(digits, &rest, 16);
	for (*text = space; *text < end && **text == ' ';)
		++*text;
	return !*rest;
}

static void parse_line(struct jit_symbols *symbols, const char *text, const char *end)
{
	struct jit_symbol symbol = { .line = symbols->all.count };
	uint64_t size;

	if (!take_hex(&text, end, &symbol.start) || !take_hex(&text, end, &size) || text == end || !*text || !size ||
	    __builtin_add_overflow(symbol.start, size, &symbol.end))
		return;
	symbol.name = arena_strndup(&symbols->arena, text, end - text < MAX_NAME_LENGTH ? end - text : MAX_NAME_LENGTH);
	vec_push(&symbols->arena, &symbols->all, symbol);
}

size_t jit_symbols_parse(struct jit_symbols *symbols, const char *text, size_t size)
{
	size_t used = 0;

	for (const char *end; used < size && (end = memchr(text + used, '\n', size - used)); used = end + 1 - text)
		parse_line(symbols, text + used, end);
	return used;
}

static int compare_starts(const void *left, const void *right)
{
	const struct jit_symbol *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void sort(struct jit_symbols *symbols)
{
	uint64_t reach = 0;

	qsort(symbols->all.items, symbols->all.count, sizeof(struct jit_symbol), compare_starts);
	vec_each(symbol, &symbols->all) {
		if (symbol->end > reach)
			reach = symbol->end;
		symbol->reach = reach;
	}
	symbols->sorted_count = symbols->all.count;
}

const struct jit_symbol *jit_symbols_find(struct jit_symbols *symbols, uint64_t address)
{
	const struct jit_symbol *all = symbols->all.items, *latest = NULL;

	if (symbols->all.count - symbols->sorted_count > MAX_UNSORTED)
		sort(symbols);
	for (size_t i = symbols->all.count; i > symbols->sorted_count; i--)
		if (all[i - 1].start <= address && address < all[i - 1].end)
			return &all[i - 1];
	size_t after = 0;
	for (size_t high = symbols->sorted_count; after < high;) {
		size_t middle = after + (high - after) / 2;
		if (all[middle].start <= address)
			after = middle + 1;
		else
			high = middle;
	}
	for (size_t i = after; i && all[i - 1].reach > address; i--)
		if (address < all[i - 1].end && (!latest || all[i - 1].line > latest->line))
			latest = &all[i - 1];
	return latest;
}

/* Resolved as the process would, so that a symbolic link cannot lead out of its root. */
static int open_tmp(pid_t tid)
{
	struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/root", tid);
	int root = open(path, O_PATH | O_CLOEXEC);
	if (root < 0)
		return -1;
	int folder = (int)syscall(SYS_openat2, root, "tmp", &how, sizeof(how));
	close(root);
	return folder;
}

static bool is_our_tmp(int folder)
{
	struct stat theirs, ours;

	return fstat(folder, &theirs) == 0 && stat("/tmp", &ours) == 0 && theirs.st_dev == ours.st_dev &&
	       theirs.st_ino == ours.st_ino;
}

struct jit_map *jit_map_new(pid_t pid, uid_t user, uint64_t start_ns)
{
	struct jit_map *map = xcalloc(1, sizeof(*map));
	pid_t inner_pid = pid, tid = process_live_thread(pid);
	int folder = open_tmp(tid);

	map->folder = AT_FDCWD;
	map->user = user;
	map->start_seconds = (int64_t)((clock_ns(CLOCK_REALTIME) - monotonic_ns() + start_ns) / NS_PER_SECOND);
	process_identity(pid, &inner_pid, &map->user);
	if (folder < 0 || is_our_tmp(folder)) {
		snprintf(map->path, sizeof(map->path), "/tmp/perf-%d.map", inner_pid);
	} else if (held_folders == MAX_HELD_FOLDERS) {
		snprintf(map->path, sizeof(map->path), "/proc/%d/root/tmp/perf-%d.map", tid, inner_pid);
	} else {
		snprintf(map->path, sizeof(map->path), "perf-%d.map", inner_pid);
		map->folder = folder;
		held_folders++;
	}
	if (folder >= 0 && map->folder != folder)
		close(folder);
	return map;
}

void jit_map_share(struct jit_map *map)
{
	map->extra_references++;
}

void jit_map_free(struct jit_map *map)
{
	if (!map || map->extra_references--)
		return;
	if (map->folder >= 0) {
		close(map->folder);
		held_folders--;
	}
	arena_free(&map->symbols.arena);
	free(map);
}

static bool is_trusted(const struct jit_map *map, const struct stat *status)
{
	if (status->st_uid != map->user && status->st_uid != 0) {
		log_warning("ignoring %s: it belongs to neither the process's user nor root", map->path);
		return false;
	}
	return status->st_mtime + CLOCK_SLACK_SECONDS >= map->start_seconds;
}

static uint32_t crc_of_beginning(const struct jit_map *map, int fd)
{
	uint8_t bytes[BEGINNING_SIZE];
	ssize_t length = pread(fd, bytes, MIN(map->used, BEGINNING_SIZE), 0);

	return crc32_z(0, bytes, MAX(length, 0));
}

static bool is_untouched(const struct jit_map *map, const struct stat *status)
{
	return status->st_ino == map->seen.st_ino && status->st_size == map->seen.st_size &&
	       status->st_ctim.tv_sec == map->seen.st_ctim.tv_sec &&
	       status->st_ctim.tv_nsec == map->seen.st_ctim.tv_nsec;
}

/* Some compilers append to the file, and others write it afresh, in place or under another name. */
static bool has_only_grown(const struct jit_map *map, int fd, const struct stat *status)
{
	char ending[sizeof(map->ending)];

	if (pread(fd, ending, map->ending_size, map->used - (off_t)map->ending_size) != (ssize_t)map->ending_size ||
	    memcmp(ending, map->ending, map->ending_size) != 0)
		return false;
	return is_untouched(map, status) ||
	       (status->st_ino == map->seen.st_ino && status->st_size > map->seen.st_size &&
		crc_of_beginning(map, fd) == map->beginning_crc);
}

static void read_new_lines(struct jit_map *map, int fd)
{
	char *chunk = xreallocarray(NULL, 1, CHUNK_SIZE);

	for (ssize_t length; (length = pread(fd, chunk, CHUNK_SIZE, map->used)) > 0;) {
		if (map->used >> 20 >= MAX_MAP_MIB || map->symbols.all.count >= MAX_SYMBOLS) {
			log_warning("ignoring the rest of %s: the limit is %d MiB and %d functions", map->path,
				    MAX_MAP_MIB, MAX_SYMBOLS);
			break;
		}
		size_t used = jit_symbols_parse(&map->symbols, chunk, (size_t)length);
		if (!used && (size_t)length < CHUNK_SIZE)
			break;
		used = used ? used : CHUNK_SIZE;
		map->used += (off_t)used;
		map->ending_size = used < sizeof(map->ending) ? used : sizeof(map->ending);
		memcpy(map->ending, chunk + used - map->ending_size, map->ending_size);
	}
	free(chunk);
}

void jit_map_refresh(struct jit_map *map)
{
	int fd = regular_file_open(map->folder, map->path, O_NOFOLLOW);
	struct stat status;

	if (fd < 0)
		return;
	if (fstat(fd, &status) == 0 && is_trusted(map, &status)) {
		if (!has_only_grown(map, fd, &status)) {
			arena_free(&map->symbols.arena);
			map->symbols = (struct jit_symbols){ 0 };
			map->used = 0;
			map->ending_size = 0;
		}
		if (status.st_size > map->used) {
			read_new_lines(map, fd);
			map->beginning_crc = crc_of_beginning(map, fd);
		}
		map->seen = status;
	}
	close(fd);
}

bool jit_map_is_missing(const struct jit_map *map)
{
	return !map->seen.st_ino;
}

const struct jit_symbol *jit_map_find(struct jit_map *map, uint64_t address)
{
	return jit_symbols_find(&map->symbols, address);
}

#include "sys/proc/loader_cache.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CACHE_PATH "/etc/ld.so.cache"
#define CACHE_MAGIC "glibc-ld.so.cache1.1"
#define MACHINE_FLAGS_MASK 0xff00

struct cache_header {
	char magic[sizeof(CACHE_MAGIC) - 1];
	uint32_t count, unused[6];
};

struct cache_entry {
	uint32_t flags, name, path, unused;
	uint64_t capabilities;
};

static const char *string_at(const uint8_t *bytes, size_t size, uint32_t offset)
{
	return offset < size && memchr(bytes + offset, '\0', size - offset) ? (const char *)bytes + offset : NULL;
}

void loader_cache_parse(const uint8_t *bytes, size_t size, const struct arch *arch, struct arena *arena,
			cached_library_list *libraries)
{
	/* Before glibc 2.32 a table in an older format came first. */
	const uint8_t *start = memmem(bytes, size, CACHE_MAGIC, strlen(CACHE_MAGIC));
	struct cache_header header;
	struct cache_entry entry;

	size = start ? size - (start - bytes) : 0;
	if (!start || size < sizeof(header))
		return;
	memcpy(&header, start, sizeof(header));
	for (size_t i = 0; i < header.count && i < (size - sizeof(header)) / sizeof(entry); i++) {
		memcpy(&entry, start + sizeof(header) + i * sizeof(entry), sizeof(entry));
		struct cached_library library = { string_at(start, size, entry.name),
						  string_at(start, size, entry.path) };

		if ((entry.flags & MACHINE_FLAGS_MASK) == arch->loader.cache_flags && !entry.capabilities &&
		    library.name && library.path)
			vec_push(arena, libraries, library);
	}
}

void loader_cache_read(const struct arch *arch, struct arena *arena, cached_library_list *libraries)
{
	int fd = open(CACHE_PATH, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return;
	if (fstat(fd, &status) == 0) {
		uint8_t *bytes = arena_array(arena, status.st_size + 1, 1);

		if (read(fd, bytes, status.st_size) == status.st_size)
			loader_cache_parse(bytes, status.st_size, arch, arena, libraries);
	}
	close(fd);
}

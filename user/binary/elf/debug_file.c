#include "binary/elf/debug_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define CRC_PIECE_SIZE ((size_t)256 * 1024)

struct debug_link {
	const char *name;
	uint32_t crc;
};

static struct binary *open_candidate(const char *root, const char *path)
{
	char *full_path = xasprintf("%s%s", root, path);
	int fd = access(full_path, R_OK) ? -1 : open_regular_file(full_path);

	free(full_path);
	return fd < 0 ? NULL : binary_adopt_debug(fd, path, root);
}

static bool has_build_id(const struct binary *file, const uint8_t *id, size_t size)
{
	return file->build_id_size == size && memcmp(file->build_id, id, size) == 0;
}

struct binary *binary_debug_file_by_build_id(const char *root, const uint8_t *id, size_t size)
{
	char text[2 * MAX_BUILD_ID_SIZE + 1];

	if (size < 2 || size > MAX_BUILD_ID_SIZE)
		return NULL;
	build_id_to_text(id, size, text);
	char *path = xasprintf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", text, text + 2);
	struct binary *found = open_candidate(root, path);

	free(path);
	if (found && has_build_id(found, id, size))
		return found;
	binary_close(found);
	return NULL;
}

/* The section holds a file name, padding to four bytes, and a checksum. */
static bool read_link(const struct binary *file, struct debug_link *link)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(binary_section_named(file, ".gnu_debuglink", &header), NULL);

	if (!data || !data->d_buf)
		return false;
	link->name = data->d_buf;
	size_t crc_offset = (strnlen(link->name, data->d_size) + 4) & ~(size_t)3;

	if (crc_offset + sizeof(link->crc) > data->d_size || strchr(link->name, '/'))
		return false;
	memcpy(&link->crc, link->name + crc_offset, sizeof(link->crc));
	return true;
}

/* The checksum after `size` more zero bytes, which zlib can compute without reading them. */
static uint32_t crc_with_zeros(uint32_t crc, off_t size)
{
	return ~(uint32_t)crc32_combine(~crc, 0, size);
}

/* A debug file can be gigabytes, so it is read a piece at a time, and its holes are not read at all. */
static bool has_crc(const struct binary *file, uint32_t expected)
{
	uint8_t *piece = xreallocarray(NULL, 1, CRC_PIECE_SIZE);
	off_t done = 0, size = file->version.size;
	uint32_t crc = 0;

	while (done < size) {
		off_t data = lseek(file->fd, done, SEEK_DATA);

		if (data < 0)
			data = errno == ENXIO ? size : done;
		ssize_t length = data < size ? pread(file->fd, piece, CRC_PIECE_SIZE, data) : 0;

		if (data < size && length <= 0)
			break;
		crc = crc32_z(crc_with_zeros(crc, data - done), piece, length);
		done = data + length;
	}
	free(piece);
	return done == size && crc == expected;
}

static bool is_same_build(const struct binary *file, const struct binary *candidate, uint32_t crc)
{
	if (file->build_id_size && candidate->build_id_size)
		return has_build_id(candidate, file->build_id, file->build_id_size);
	return has_crc(candidate, crc);
}

/* With its final slash. The link is relative to the real file, not to a symbolic link to it. */
static const char *folder_of(struct binary *file)
{
	char *real_path = *file->root ? NULL : realpath(file->path, NULL);
	const char *path = real_path ? real_path : file->path;
	const char *folder = arena_strndup(&file->arena, path, path_basename(path) - path);

	free(real_path);
	return folder;
}

static struct binary *find_by_link(struct binary *file, const char *root)
{
	struct debug_link link;

	if (!read_link(file, &link))
		return NULL;
	const char *folder = folder_of(file);
	const char *paths[] = { arena_printf(&file->arena, "%s.debug/%s", folder, link.name),
				arena_printf(&file->arena, DEBUG_FOLDER "%s%s", folder, link.name),
				arena_printf(&file->arena, "%s%s", folder, link.name) };

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		struct binary *candidate = open_candidate(root, paths[i]);

		if (!candidate)
			continue;
		if (is_same_build(file, candidate, link.crc))
			return candidate;
		log_warning("ignoring %s: it is for another build of %s", paths[i], file->path);
		binary_close(candidate);
	}
	return NULL;
}

static struct binary *find_under(struct binary *file, const char *root)
{
	struct binary *found = binary_debug_file_by_build_id(root, file->build_id, file->build_id_size);

	return found ? found : find_by_link(file, root);
}

struct binary *binary_debug_file(struct binary *file)
{
	if (!file->debug_file_was_sought) {
		file->debug_file_was_sought = true;
		file->debug_file = find_under(file, file->root);
		if (!file->debug_file && *file->root)
			file->debug_file = find_under(file, "");
	}
	return file->debug_file;
}

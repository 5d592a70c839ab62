#include "binary/elf/debug_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/elf/debuginfod.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define CRC_PIECE_SIZE ((size_t)256 * 1024)

struct debug_link {
	const char *name;
	uint32_t crc;
};

static string_list own_folders;
static bool may_download;

int debug_files_configure(const string_list *folders)
{
	struct stat status;

	vec_each(folder, folders) {
		int error = stat(*folder, &status) ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;

		if (error)
			return fail_input_hint("name the folder that holds the debug files", "--debug-dir %s: %s",
					       *folder, strerror(error));
	}
	own_folders = *folders;
	may_download = true;
	return 0;
}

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

static const char *path_by_build_id(const char *folder, const uint8_t *id, size_t size, struct arena *arena)
{
	char text[2 * MAX_BUILD_ID_SIZE + 1] = "000";

	build_id_to_text(id, size, text);
	return arena_printf(arena, "%s/.build-id/%.2s/%s.debug", folder, text, text + 2);
}

static struct binary *open_with_build_id(const char *root, const char *path, const uint8_t *id, size_t size)
{
	struct binary *found = open_candidate(root, path);

	if (found && has_build_id(found, id, size))
		return found;
	binary_close(found);
	return NULL;
}

static struct binary *find_by_build_id(const char *root, const char *folder, const uint8_t *id, size_t size)
{
	struct arena scratch = { 0 };

	if (size < 2 || size > MAX_BUILD_ID_SIZE)
		return NULL;
	struct binary *found = open_with_build_id(root, path_by_build_id(folder, id, size, &scratch), id, size);

	arena_free(&scratch);
	return found;
}

static struct binary *download(const uint8_t *id, size_t size, const char *name)
{
	char *path = may_download ? debuginfod_fetch(id, size, name) : NULL;
	struct binary *found = path ? open_with_build_id("", path, id, size) : NULL;

	if (path && !found)
		log_warning("ignoring %s from debuginfod: it is not the debug file of %s", path, name);
	free(path);
	return found;
}

struct binary *binary_debug_file_by_build_id(const char *root, const uint8_t *id, size_t size)
{
	char text[2 * MAX_BUILD_ID_SIZE + 1];
	struct binary *found = NULL;

	if (size > MAX_BUILD_ID_SIZE)
		return NULL;
	build_id_to_text(id, size, text);
	vec_each(folder, &own_folders)
		found = found ?: find_by_build_id("", *folder, id, size);
	return found ?: find_by_build_id(root, DEBUG_FOLDER, id, size) ?: download(id, size, text);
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

/* `link` is NULL if the file has none. */
static bool is_same_build(const struct binary *file, const struct binary *candidate, const struct debug_link *link)
{
	if (file->build_id_size && candidate->build_id_size)
		return has_build_id(candidate, file->build_id, file->build_id_size);
	return link && has_crc(candidate, link->crc);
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

bool binary_has_dwarf(const struct binary *file)
{
	GElf_Shdr header;

	return (binary_section_named(file, ".debug_info", &header) ||
		binary_section_named(file, ".zdebug_info", &header)) &&
	       header.sh_type != SHT_NOBITS;
}

/* A folder may also hold the stripped file itself, under the name that is sought. */
static struct binary *open_same_build(struct binary *file, const char *root, const char *path,
				      const struct debug_link *link)
{
	struct binary *candidate = open_candidate(root, path);
	GElf_Shdr header;

	if (candidate && (binary_has_dwarf(candidate) || binary_section_named(candidate, ".symtab", &header))) {
		if (is_same_build(file, candidate, link))
			return candidate;
		log_warning("ignoring %s: %s %s", path,
			    link || file->build_id_size ? "it is for another build of"
							: "there is no build ID or debuglink to match it with",
			    file->path);
	}
	binary_close(candidate);
	return NULL;
}

/* It may be laid out as /usr/lib/debug is, or be a plain folder of debug files or unstripped programs. */
static struct binary *find_in_own_folder(struct binary *file, const char *folder, const struct debug_link *link)
{
	struct binary *found = find_by_build_id("", folder, file->build_id, file->build_id_size);
	const char *plain = path_basename(file->path), *suffixed = arena_printf(&file->arena, "%s.debug", plain);
	const char *names[] = { link ? link->name : NULL, suffixed, plain };
	const char *inner_folders[] = { folder_of(file), "/" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		for (size_t j = 0; !found && names[i] && j < COUNT_OF(inner_folders); j++)
			found = open_same_build(
				file, "", arena_printf(&file->arena, "%s%s%s", folder, inner_folders[j], names[i]),
				link);
	return found;
}

static struct binary *find_under(struct binary *file, const char *root, const struct debug_link *link)
{
	struct binary *found = find_by_build_id(root, DEBUG_FOLDER, file->build_id, file->build_id_size);

	if (found || !link)
		return found;
	const char *folder = folder_of(file);
	const char *paths[] = { arena_printf(&file->arena, "%s.debug/%s", folder, link->name),
				arena_printf(&file->arena, DEBUG_FOLDER "%s%s", folder, link->name),
				arena_printf(&file->arena, "%s%s", folder, link->name) };

	for (size_t i = 0; !found && i < COUNT_OF(paths); i++)
		found = open_same_build(file, root, paths[i], link);
	return found;
}

static struct binary *find_debug_file(struct binary *file)
{
	struct debug_link storage, *link = read_link(file, &storage) ? &storage : NULL;
	struct binary *found = NULL;

	vec_each(folder, &own_folders)
		found = found ?: find_in_own_folder(file, *folder, link);
	found = found ?: find_under(file, file->root, link);
	if (!found && *file->root)
		found = find_under(file, "", link);
	if (!found && !binary_has_dwarf(file))
		found = download(file->build_id, file->build_id_size, file->path);
	return found;
}

struct binary *binary_debug_file(struct binary *file)
{
	if (!file->debug_file_was_sought) {
		file->debug_file_was_sought = true;
		file->debug_file = find_debug_file(file);
	}
	return file->debug_file;
}

bool debug_part_find(struct binary *file, const char *path, const uint8_t *id, size_t size, debug_path_test *test,
		     void *context)
{
	struct arena *arena = &file->arena;
	const char *roots[] = { file->root, "" };
	const char *tail = text_starts_with(path, DEBUG_FOLDER "/") ? path + strlen(DEBUG_FOLDER) : path;

	for (size_t i = 0; i < COUNT_OF(roots); i++)
		if (test(arena_printf(arena, "%s%s", roots[i], path), context) ||
		    test(path_by_build_id(arena_printf(arena, "%s" DEBUG_FOLDER, roots[i]), id, size, arena), context))
			return true;
	vec_each(folder, &own_folders)
		if (test(path_by_build_id(*folder, id, size, arena), context) ||
		    test(arena_printf(arena, "%s%s", *folder, tail), context) ||
		    test(arena_printf(arena, "%s/%s", *folder, path_basename(path)), context))
			return true;
	char *downloaded = may_download ? debuginfod_fetch(id, size, path) : NULL;
	bool is_found = downloaded && test(downloaded, context);

	free(downloaded);
	return is_found;
}

Elf_Data *elf_section_bytes(Elf *elf, const char *name)
{
	size_t names = SHN_UNDEF;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !text_equals(elf_strptr(elf, names, header.sh_name) ?: "", name))
			continue;
		if ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0)
			return NULL;
		Elf_Data *data = elf_getdata(section, NULL);

		return data && data->d_buf ? data : NULL;
	}
	return NULL;
}

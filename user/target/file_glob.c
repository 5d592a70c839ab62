#include "target/file_glob.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "binary/elf/binary.h"

static const char *with_plain_brackets(const char *pattern, struct arena *arena)
{
	char *escaped = arena_array(arena, strlen(pattern) + 1, 2);

	for (char *end = escaped; *pattern; pattern++) {
		if (*pattern == '[' || *pattern == '\\')
			*end++ = '\\';
		*end++ = *pattern;
	}
	return escaped;
}

static bool is_elf_file(const char *path)
{
	int fd = regular_file_open(AT_FDCWD, path, 0);
	bool is_elf = fd >= 0 && has_elf_magic(fd);

	if (fd >= 0)
		close(fd);
	return is_elf;
}

void glob_elf_files(const char *root, const char *pattern, struct arena *arena, string_list *paths)
{
	glob_t found = { 0 };

	if (glob(arena_printf(arena, "%s%s", root, with_plain_brackets(pattern, arena)), 0, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			if (is_elf_file(found.gl_pathv[i]))
				vec_push(arena, paths, arena_strdup(arena, found.gl_pathv[i]));
	globfree(&found);
}

bool path_matches_glob(const char *pattern, const char *path)
{
	struct arena scratch = { 0 };
	bool matches = fnmatch(with_plain_brackets(pattern, &scratch),
			       strchr(pattern, '/') ? path : path_basename(path), FNM_PATHNAME) == 0;

	arena_free(&scratch);
	return matches;
}

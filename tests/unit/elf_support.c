#include "elf_support.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

struct arena elf_test_arena;
static VEC(struct binary *) open_files;
static char *folder;

const char *elf_test_path(const char *name)
{
	if (!folder)
		folder = mkdtemp(arena_strdup(&elf_test_arena, "/tmp/probekit-elf-XXXXXX"));
	assert_non_null(folder);
	return arena_printf(&elf_test_arena, "%s/%s", folder, name);
}

const char *elf_test_shell(const char *format, ...)
{
	char command[4096], *output = NULL;
	size_t capacity = 0;
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	/* NOLINTNEXTLINE(cert-env33-c): the commands are the tests' own pipelines. */
	FILE *shell = popen(arena_printf(&elf_test_arena, "cd %s && %s", elf_test_path(""), command), "r");

	assert_non_null(shell);
	ssize_t length = getdelim(&output, &capacity, '\0', shell);
	const char *text = length > 0 ? arena_strndup(&elf_test_arena, output, length - 1) : "";

	free(output);
	assert_int_equal(pclose(shell), 0);
	return text;
}

struct binary *elf_test_open(const char *path)
{
	struct binary *file = binary_open(path);

	if (!file)
		fail_msg("%s", error_text());
	return *vec_push(&elf_test_arena, &open_files, file);
}

uint64_t elf_test_nm(const char *path, const char *symbol)
{
	return strtoull(elf_test_shell("nm %s | grep ' %s$'", path, symbol), NULL, 16);
}

int elf_test_end(void **state)
{
	(void)state;
	vec_each(file, &open_files)
		binary_close(*file);
	open_files = (typeof(open_files)){ 0 };
	if (folder)
		elf_test_shell("rm -r %s", folder);
	folder = NULL;
	arena_free(&elf_test_arena);
	return 0;
}

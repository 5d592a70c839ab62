#include "probe/type_files.h"

#include <unistd.h>

#include "base/error.h"

static bool is_relocatable(int fd)
{
	uint16_t type;

	return pread(fd, &type, sizeof(type), offsetof(Elf64_Ehdr, e_type)) == sizeof(type) && type == ET_REL;
}

/* A program may keep its DWARF in a separate file, and that file can be named too. */
static void open_dwarf(struct type_file *file, int fd)
{
	if (is_relocatable(fd)) {
		file->object = object_file_adopt(fd, file->path);
		file->info = file->object ? object_file_info(file->object) : NULL;
		return;
	}
	file->linked = binary_open(file->path);
	if (file->linked)
		close(fd);
	else
		file->linked = binary_adopt_debug(fd, file->path, "");
	file->info = file->linked ? debug_info_of(file->linked) : NULL;
}

static int open_type_file(struct type_file *file)
{
	int fd = open_regular_file(file->path);

	if (fd < 0)
		return -1;
	if (has_elf_magic(fd))
		open_dwarf(file, fd);
	else
		close(fd);
	if (!file->info)
		file->btf = btf_file_open(file->path, NULL);
	if (file->info || file->btf)
		return 0;
	return fail_input_hint("compile the headers with: cc -g -fno-eliminate-unused-debug-types -c types.c",
			       "--types %s: it has neither DWARF nor BTF that can be read", file->path);
}

int type_sources_open(struct type_sources *sources, const string_list *paths, struct arena *arena)
{
	vec_each(path, paths)
		if (open_type_file(vec_push(arena, &sources->given, (struct type_file){ .path = *path })))
			return -1;
	return 0;
}

void type_sources_close(struct type_sources *sources)
{
	if (!sources)
		return;
	vec_each(file, &sources->given) {
		object_file_close(file->object);
		binary_close(file->linked);
		btf_file_close(file->btf);
	}
	btf_file_close(sources->kernel.btf);
}

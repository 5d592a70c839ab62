/* In an object that has not been linked, each reference to a string waits for a relocation. libdwfl applies those. */
#include "binary/dwarf/object_file.h"

#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <unistd.h>

struct object_file {
	Dwfl *session;
	struct binary file; /* has only what types need: an arena, a path and the ELF header */
	struct debug_info info;
};

static int find_no_debug_file(Dwfl_Module *module __attribute__((unused)), void **data __attribute__((unused)),
			      const char *name __attribute__((unused)), Dwarf_Addr base __attribute__((unused)),
			      const char *path __attribute__((unused)), const char *link __attribute__((unused)),
			      GElf_Word checksum __attribute__((unused)), char **found __attribute__((unused)))
{
	return -1;
}

struct object_file *object_file_adopt(int fd, const char *path)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_no_debug_file,
						  .section_address = dwfl_offline_section_address };
	struct object_file *object = xcalloc(1, sizeof(*object));
	struct binary *file = &object->file;
	Dwarf_Addr bias;

	object->session = dwfl_begin(&callbacks);
	Dwfl_Module *module = dwfl_report_offline(object->session, path, path, fd);

	if (!module)
		close(fd);
	dwfl_report_end(object->session, NULL, NULL);
	object->info =
		(struct debug_info){ .file = file, .dwarf = module ? dwfl_module_getdwarf(module, &bias) : NULL };
	file->path = arena_strdup(&file->arena, path);
	if (object->info.dwarf && gelf_getehdr(dwarf_getelf(object->info.dwarf), &file->header))
		file->arch = arch_of_elf(&file->header);
	if (file->arch)
		return object;
	object_file_close(object);
	return NULL;
}

struct debug_info *object_file_info(struct object_file *object)
{
	return &object->info;
}

void object_file_close(struct object_file *object)
{
	if (!object)
		return;
	hashmap_free(&object->info.types);
	hashmap_free(&object->info.definitions);
	arena_free(&object->file.arena);
	dwfl_end(object->session);
	free(object);
}

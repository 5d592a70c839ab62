/*
 * In a small file from lld or mold, the page with the semaphores is also mapped as code or as constants. If a process
 * maps such a file while a semaphore uprobe is attached, the kernel puts a breakpoint in those mappings at once, but
 * raises the semaphore in the copy that is about to become read-only. When the link is closed, update_ref_ctr() refuses
 * to take the real semaphore below zero, so the breakpoint stays, and the kernel leaks the uprobe. Nothing can undo
 * that later.
 *
 * A process maps a file again after an exec, or after it has unloaded it. So it is held in libc's exec functions and in
 * the library's last destructor, and follow/semaphores.c closes the semaphore uprobes there. A detached pin has no
 * tracer to do that.
 */
#include "follow/reload_guard.h"

#include "base/log.h"
#include "base/text.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/symbols.h"

/* The functions of libc that make the system call themselves. The other exec functions call the first. */
static const char *const exec_calls[] = { "execve", "execveat", "fexecve" };
static const char *const exec_wrappers[] = { "execl", "execle", "execlp", "execv", "execvp", "execvpe" };

struct definition {
	struct target_file *file;
	uint64_t address;
};

/* Whether a process's files can exec or unload a library, and where its exec functions are. */
struct survey {
	struct definition definitions[COUNT_OF(exec_calls)];
	bool is_imported[COUNT_OF(exec_calls)];
	bool may_exec, may_unload;
};

static void survey_symbol(struct survey *survey, struct target_file *file, const char *name, uint64_t address)
{
	survey->may_unload |= !address && text_equals(name, "dlclose");
	for (size_t i = 0; i < COUNT_OF(exec_wrappers); i++)
		survey->may_exec |= !address && text_equals(name, exec_wrappers[i]);
	for (size_t i = 0; i < COUNT_OF(exec_calls); i++) {
		if (!text_equals(name, exec_calls[i]))
			continue;
		survey->is_imported[i] |= !address;
		survey->may_exec |= !address;
		/* A sanitizer or a preloaded library may define it too, but ends in libc's. */
		if (address &&
		    (!survey->definitions[i].file || binary_imports(survey->definitions[i].file->elf, "dlsym")))
			survey->definitions[i] = (struct definition){ file, address };
	}
}

static void survey_static_program(struct survey *survey, struct target_file *file)
{
	/* A stripped program may have execve() in it unseen. */
	survey->may_exec |= !binary_symbols(file->elf)->count;
	vec_each(symbol, binary_symbols(file->elf))
		for (size_t i = 0; i < COUNT_OF(exec_calls); i++)
			if (symbol->kind == SYMBOL_FUNCTION && text_equals(symbol->name, exec_calls[i])) {
				survey->definitions[i] = (struct definition){ file, symbol->address };
				survey->is_imported[i] = survey->may_exec = true;
			}
}

static void survey_file(struct survey *survey, struct target_file *file)
{
	const struct raw_symbols *symbols = binary_dynamic_symbols(file->elf);
	GElf_Sym symbol;

	if (!file->is_library && !binary_interpreter(file->elf))
		survey_static_program(survey, file);
	for (size_t i = 0; i < symbols->count; i++) {
		const char *name = raw_symbol_at(symbols, i, &symbol);

		if (name)
			survey_symbol(survey, file, name, symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value);
	}
}

static struct survey survey_process(struct targets *targets, pid_t pid)
{
	struct arena scratch = { 0 };
	mapped_file_list files = { 0 };
	struct survey survey = { 0 };

	(void)mapped_files_read(pid, &scratch, &files);
	vec_each(mapped, &files) {
		struct target_file *file = targets_mapped(targets, mapped);

		if (file)
			survey_file(&survey, file);
	}
	arena_free(&scratch);
	return survey;
}

/* The last code that a library runs before it is unmapped; or 0. */
static uint64_t last_destructor(struct binary *elf)
{
	uint64_t address = binary_dynamic_value(elf, DT_FINI);

	/* That array is run from its end. */
	if (!address && binary_dynamic_value(elf, DT_FINI_ARRAYSZ))
		address = binary_pointer_at(elf, binary_dynamic_value(elf, DT_FINI_ARRAY));
	return address;
}

static bool has_probes_in(const struct reload_guard *guard, const struct target_file *file)
{
	vec_each(probed, &guard->probed)
		if (*probed == file)
			return true;
	return false;
}

static bool hold_at(struct reload_guard *guard, struct uprobe_target target, uint64_t address, uint32_t site)
{
	struct uprobe uprobe = { .site = site };

	return binary_is_code(target.file->elf, address) &&
	       binary_offset_of(target.file->elf, address, &uprobe.offset) &&
	       uprobes_attach(guard->uprobes, target, &(uprobe_list){ &uprobe, 1, 1 }, &guard->links) == 0;
}

const char *reload_guard_attach(struct reload_guard *guard, pid_t pid, pid_t attach_tid)
{
	const struct plan_file *planned = guard->file;
	struct target_file *file = planned->target;

	if (planned->before_exec_site == NO_SITE)
		return NULL;
	struct survey survey = survey_process(guard->targets, pid);
	struct target_file *libc = survey.definitions[0].file;
	struct uprobe_target target = { libc, pid, attach_tid, false };

	if (guard->uprobes->attacher->plan->request->detaches) {
		if (survey.may_exec || (file->is_library && survey.may_unload))
			log_warning("if a process loads %s again, and still runs when the pin is removed, a breakpoint "
				    "stays in a byte that never runs, and the kernel leaks a uprobe; " RELINKING_ADVICE,
				    file->elf->path);
		return NULL;
	}
	if (!libc && survey.may_exec)
		return "its execve() cannot be found";
	if (libc && !has_probes_in(guard, libc)) {
		for (size_t i = 0; i < COUNT_OF(exec_calls); i++)
			if ((i == 0 || survey.is_imported[i]) && survey.definitions[i].file == libc &&
			    !hold_at(guard, target, survey.definitions[i].address, planned->before_exec_site))
				return "its exec functions cannot be probed";
		vec_push(guard->arena, &guard->probed, libc);
	}
	if (!file->is_library || !survey.may_unload || has_probes_in(guard, file))
		return NULL;
	target.file = file;
	if (!hold_at(guard, target, last_destructor(file->elf), planned->before_unload_site))
		return "the file has no destructor that would tell of its unloading";
	vec_push(guard->arena, &guard->probed, file);
	return NULL;
}

void reload_guard_release(struct reload_guard *guard, struct link_set *links)
{
	link_set_move(&guard->links, links);
	guard->probed.count = 0;
}

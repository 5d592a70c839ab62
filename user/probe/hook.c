#include "probe/hook.h"

#include "binary/elf/dynamic.h"
#include "binary/elf/symbols.h"
#include "probe/user_site.h"

static const struct probe_kind hook_kind = { .place_of = place_in_file, .place = place_at_point };

static struct point bare_point(struct target_file *file, uint64_t address)
{
	return (struct point){ .kind = &hook_kind, .name = file->elf->path, .file = file, .address = address };
}

uint32_t hook_init(struct sites *sites, struct target_file *file, uint32_t roles)
{
	struct point point = bare_point(file, binary_init_address(file->elf));

	return point.address ? site_for(sites, &point, roles, 0) : NO_SITE;
}

static uint32_t hold_at(struct sites *sites, struct target_file *file, const char *function)
{
	symbol_list hooks = { 0 };

	binary_symbols_named(file->elf, function, sites->arena, &hooks);
	if (!hooks.count)
		return NO_SITE;
	struct point point = bare_point(file, hooks.items[0].address);

	return site_for(sites, &point, PK_ROLE_HOLD, 0);
}

/* Loaders call this empty function before and after each change to the set of libraries, for debuggers. */
void hook_loader(struct sites *sites, struct target_file *file)
{
	if (binary_is_loader(file->elf))
		hold_at(sites, file, "_dl_debug_state");
}

/* It is the one exported function that glibc's start_thread() calls before the thread's own. */
uint32_t hook_thread_start(struct sites *sites, struct target_file *file)
{
	return file->is_library ? hold_at(sites, file, "__ctype_init") : NO_SITE;
}

uint32_t hook_anywhere(struct sites *sites)
{
	return site_for(sites, &(struct point){ .kind = &hook_kind, .name = "" }, PK_ROLE_HOLD, PK_ROLE_HOLD);
}

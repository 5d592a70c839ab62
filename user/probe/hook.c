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

/* Loaders call this empty function before and after each change to the set of libraries, for debuggers. */
void hook_loader(struct sites *sites, struct target_file *file)
{
	symbol_list hooks = { 0 };

	if (!binary_is_loader(file->elf))
		return;
	binary_symbols_named(file->elf, "_dl_debug_state", sites->arena, &hooks);
	if (hooks.count) {
		struct point point = bare_point(file, hooks.items[0].address);

		site_for(sites, &point, PK_ROLE_HOLD, 0);
	}
}

uint32_t hook_anywhere(struct sites *sites)
{
	return site_for(sites, &(struct point){ .kind = &hook_kind, .name = "" }, PK_ROLE_HOLD, PK_ROLE_HOLD);
}

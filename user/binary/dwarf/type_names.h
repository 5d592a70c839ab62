/* Finding a type in DWARF by its name. */
#pragma once

#include "base/match.h"
#include "binary/dwarf/type.h"

/*
 * `name` is as in a cast: "ngx_str_t", "struct stat" or "app::Session". A struct's tag may be left out, and so may its
 * namespaces. NULL if there is none, or if the name fits different types, which sets `is_ambiguous`.
 */
struct type *dwarf_type_named(struct debug_info *info, const char *name, bool *is_ambiguous);
void dwarf_offer_types(struct debug_info *info, struct arena *arena, struct near_matches *near);

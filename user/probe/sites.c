/* Sites and probes. The roles at one place share a site where they can, as BPF plays those in a fixed order. */
#include <string.h>

#include "planner/planner.h"

struct place {
	const void *file;
	uint64_t address;
	uint64_t is_return;
};

/* Aliases of a kernel function are one place; where addresses are hidden, its symbol's name has to do. */
static struct place place_of(const struct point *point)
{
	struct place place = { point->file, point->address, point->is_return };

	if (point->function) {
		place.address = point->function->address;
		for (const char *letter = point->function->symbol; !point->function->address && *letter; letter++)
			place.address = place.address * 1099511628211ULL ^ (unsigned char)*letter;
		/* System calls that this kernel lacks all share one stub. */
		place.is_return += (uint64_t)(point->function->syscall_number + 1) * 2;
	} else if (!point->file) {
		place.address = point->kind;
	}
	return place;
}

static uint32_t flags_of(const struct point *point)
{
	uint32_t flags = (point->is_return ? PK_SITE_RETURN : 0) | (point->is_go ? PK_SITE_GO : 0) |
			 (point->kind == POINT_OFF_CPU ? PK_SITE_OFF_CPU : 0);

	if (point->marker && marker_always_nests(point->marker->provider, point->marker->name))
		flags |= PK_SITE_ALWAYS_NESTS;
	if (!point->function)
		return flags;
	if (point->function->syscall_number != NOT_A_SYSCALL &&
	    (strstr(point->function->symbol, "fork") || strstr(point->function->symbol, "clone")))
		flags |= PK_SITE_FORKS;
	if (point->function->never_returns)
		flags |= PK_SITE_NEVER_RETURNS;
	return flags | PK_SITE_KERNEL | (point->function->is_syscall_wrapper ? PK_SITE_SYSCALL_WRAPPER : 0);
}

static uint32_t add_site(struct planner *planner, const struct point *point)
{
	struct plan *plan = planner->plan;

	vec_push(planner->arena, &planner->drafts, (struct draft){ .point = *point });
	vec_push(planner->arena, &plan->sites,
		 (struct pk_site){ .address = point->function ? place_of(point).address : 0,
				   .flags = flags_of(point),
				   .return_at = PK_FRAME_RULE_NONE,
				   .saved_fp_at = PK_FRAME_RULE_NONE });
	return (uint32_t)plan->sites.count - 1;
}

uint32_t site_for(struct planner *planner, const struct point *point, uint32_t roles, uint32_t excluded)
{
	struct place place = place_of(point);
	void **first = hashmap_slot(&planner->sites_by_place, &place, sizeof(place));

	if (!*first)
		*first = arena_copy(planner->arena, &(uint32_t){ add_site(planner, point) }, sizeof(uint32_t));
	uint32_t site = *(uint32_t *)*first;

	while (planner->plan->sites.items[site].roles & excluded) {
		if (!planner->drafts.items[site].next_here) {
			uint32_t added = add_site(planner, point);

			planner->drafts.items[site].next_here = added + 1;
		}
		site = planner->drafts.items[site].next_here - 1;
	}
	/* A marker can be a function's first instruction, and it is the one that has a semaphore. */
	if (point->marker)
		planner->drafts.items[site].point.marker = point->marker;
	planner->plan->sites.items[site].roles |= roles;
	return site;
}

uint32_t first_site_at(const struct planner *planner, const struct point *point, bool is_return)
{
	struct point side = *point;

	side.is_return = is_return;
	struct place place = place_of(&side);
	const uint32_t *first = hashmap_get(&planner->sites_by_place, &place, sizeof(place));

	return first ? *first + 1 : 0;
}

uint32_t probe_named(struct planner *planner, const char *name)
{
	struct schema *schema = &planner->plan->schema;
	void **number = hashmap_slot(&planner->probes_by_name, name, strlen(name));

	if (!*number) {
		*number = arena_copy(planner->arena, &(uint32_t){ (uint32_t)schema->probes.count }, sizeof(uint32_t));
		vec_push(planner->arena, &schema->probes, (struct schema_probe){ .name = name });
	}
	return *(uint32_t *)*number;
}

bool point_set_has(struct hashmap *set, const struct point *point, uint32_t tag, bool adds)
{
	struct {
		struct place place;
		uint32_t kind, tag;
	} key = { place_of(point), point->kind, tag };
	bool was_there = hashmap_get(set, &key, sizeof(key));

	if (adds)
		*hashmap_slot(set, &key, sizeof(key)) = set;
	return was_there;
}

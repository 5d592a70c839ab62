#include "probe/sites.h"

void sites_free(struct sites *sites)
{
	hashmap_free(&sites->first_by_place);
}

static uint32_t add_site(struct sites *sites, const struct point *point)
{
	struct pk_site site = { .flags = point->is_return ? PK_SITE_RETURN : 0,
				.return_at = PK_FRAME_RULE_NONE,
				.saved_fp_at = PK_FRAME_RULE_NONE };

	if (point->kind->describe_site)
		point->kind->describe_site(point, &site);
	vec_push(sites->arena, &sites->drafts, (struct site_draft){ .point = *point, .next_here = NO_SITE });
	vec_push(sites->arena, &sites->plan->sites, site);
	return (uint32_t)sites->drafts.count - 1;
}

uint32_t site_for(struct sites *sites, const struct point *point, uint32_t roles, uint32_t excluded)
{
	struct place place = point->kind->place_of(point);
	void **first = hashmap_slot(&sites->first_by_place, &place, sizeof(place));

	if (!*first)
		*first = arena_copy(sites->arena, &(uint32_t){ add_site(sites, point) }, sizeof(uint32_t));
	uint32_t site = *(uint32_t *)*first;

	while (site_numbered(sites, site)->roles & excluded) {
		if (sites->drafts.items[site].next_here == NO_SITE) {
			uint32_t added = add_site(sites, point);

			sites->drafts.items[site].next_here = added;
		}
		site = sites->drafts.items[site].next_here;
	}
	/* A marker can be a function's first instruction, and it is the one that has a semaphore. */
	if (point->marker)
		site_point(sites, site)->marker = point->marker;
	site_numbered(sites, site)->roles |= roles;
	return site;
}

uint32_t first_site_at(const struct sites *sites, const struct point *point, bool is_return)
{
	struct point side = *point;

	side.is_return = is_return;
	struct place place = side.kind->place_of(&side);
	const uint32_t *first = hashmap_get(&sites->first_by_place, &place, sizeof(place));

	return first ? *first : NO_SITE;
}

uint32_t site_add_fetch(struct sites *sites, uint32_t site, struct pk_fetch fetch)
{
	sites->drafts.items[site].registers |= pk_registers_read(&fetch);
	if (site_point(sites, site)->is_return)
		vec_push(sites->arena, &sites->drafts.items[site].fetches, (uint32_t)sites->plan->fetches.count);
	vec_push(sites->arena, &sites->plan->fetches, fetch);
	return (uint32_t)sites->plan->fetches.count - 1;
}

struct plan_file *sites_file(struct sites *sites, struct target_file *target)
{
	const struct plan_file added = { target, .image = NO_IMAGE, .relocated_site = NO_SITE,
					 .before_exec_site = NO_SITE, .before_unload_site = NO_SITE };

	vec_each(file, &sites->plan->files)
		if ((*file)->target == target)
			return *file;
	target->is_planned = true;
	return *vec_push(sites->arena, &sites->plan->files, arena_copy(sites->arena, &added, sizeof(added)));
}

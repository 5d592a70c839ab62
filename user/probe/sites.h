/* The plan's table of sites, as it is being made. The roles at one place share a site where they can. */
#pragma once

#include "plan/plan.h"
#include "probe/kind.h"

/* What is known of a site besides what BPF needs. */
struct site_draft {
	struct point point;
	uint64_t registers;    /* that its fetches read */
	VEC(uint32_t) fetches; /* at a return: their indices, with those of their steps */
	uint32_t next_here;    /* another site at this place, or NO_SITE */
};

struct sites {
	struct arena *arena;
	struct plan *plan;
	VEC(struct site_draft) drafts;
	struct hashmap first_by_place;
};

void sites_free(struct sites *sites);

/* A site at the point that does not play any of `excluded` yet; it is given `roles`. */
uint32_t site_for(struct sites *sites, const struct point *point, uint32_t roles, uint32_t excluded);
/* The first site at the point's entry, or at its return; or NO_SITE. */
uint32_t first_site_at(const struct sites *sites, const struct point *point, bool is_return);

#define each_site_at(number, sites, point, is_return)                                                                  \
	for (uint32_t number = first_site_at(sites, point, is_return); number != NO_SITE;                              \
	     number = (sites)->drafts.items[number].next_here)

/* Both move when a site is added. */
static inline struct pk_site *site_numbered(const struct sites *sites, uint32_t number)
{
	return &sites->plan->sites.items[number];
}

static inline struct point *site_point(const struct sites *sites, uint32_t number)
{
	return &sites->drafts.items[number].point;
}

/* Appends a fetch that the site will run, and gives its index. */
uint32_t site_add_fetch(struct sites *sites, uint32_t site, struct pk_fetch fetch);
/* The plan's record for the file, which is added if there is none. */
struct plan_file *sites_file(struct sites *sites, struct target_file *target);

/* What all sites in user space have in common: each is a uprobe on an instruction of a file. */
#pragma once

#include "probe/placement.h"

/* Fails for a file of another machine. */
int check_runs_here(const struct target_file *file);
int add_uprobe(struct sites *sites, const struct point *point, uint64_t address, struct uprobe uprobe);
/* Puts the site's probe on the instruction at `address`. */
int place_at_address(struct placement *placement, uint32_t number, uint64_t address);
/* The same, at the address of the site's own point. */
int place_at_point(struct placement *placement, uint32_t number);
bool is_marker_address(struct placement *placement, struct target_file *file, uint64_t address);

/* Takes the probes off a file before it is overwritten. */
#pragma once

#include "plan/plan.h"

struct engine;
struct overwrites;

/* `notices` is a descriptor that overwrites_descriptor() is to stand for as well. NULL, with an error. */
struct overwrites *overwrites_new(int notices);
/* Call it once all links are closed. Takes NULL too. */
void overwrites_free(struct overwrites *overwrites);
int overwrites_descriptor(const struct overwrites *overwrites);

/* Call it before the file's first probe is attached. */
void overwrites_guard(struct engine *engine, const struct plan_file *file);
/* Whether the file must get no probe. */
bool overwrites_forbid(const struct overwrites *overwrites, const struct target_file *file);
/* A writer may be waiting for this. */
void overwrites_serve(struct engine *engine);
/* Whether that is due again soon, though nothing will say so. */
bool overwrites_await_writer(const struct overwrites *overwrites);
/* The paths of the files that have lost their probes, for good or for a while. */
const string_list *overwrites_paths(const struct overwrites *overwrites);

/* Notes the target's files in a pinned trace. */
#pragma once

#include "plan/plan.h"
#include "store/pin/meta.h"

/* Where they are, so that a reader can name the target's stacks after it has gone. */
void pin_files_find(struct targets *targets, struct arena *arena, pin_file_list *files);
/* Which have uprobes, and for which probes, so that a reader can tell when one has changed. */
void pin_files_note_probed(const struct plan *plan, struct arena *arena, struct pin_description *description);

/* Notes where the target's files are, so that a reader can name its stacks after it has gone. */
#pragma once

#include "engine/pin_meta.h"
#include "plan/targets.h"

void pin_files_find(struct targets *targets, struct arena *arena, pin_file_list *files);

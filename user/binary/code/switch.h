/* Tells the indirect jump of a switch or a computed goto, which stays in its function, from that of a tail call. */
#pragma once

#include "binary/code/body.h"

/* Whether the jump stays in its function. When in doubt it does not. */
bool body_jump_is_local(struct binary *file, const struct body *body, const struct instruction *jump);

/* How an object is shown, once its expression has been worked out: as text, or as a number of some style. */
#pragma once

#include "value/evaluation.h"

/* Ends the object's fetch. */
int present(struct evaluation *evaluation, struct access *access, struct column *column);

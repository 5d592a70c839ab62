/* A histogram as bars. Neighbouring buckets are joined, up to a whole power of two, until it fits a screen. */
#pragma once

#include "output/buffer.h"
#include "report/table.h"

void text_put_histogram(struct buffer *buffer, const struct row *row, const struct measure *measure);

/* Until a trace is stopped, its pin has only the spans that were abandoned. A reader adds those that are open. */
#pragma once

#include "store/pin/source.h"

/* Adds them to `totals`, and corrects `summary->unreported`. Does nothing unless the pin has --unfinished. */
int pin_add_open_spans(struct pin_source *pin, struct table *totals, struct summary *summary);

/* The spelling uprobe:[FILE]@SOURCE:LINE. */
#pragma once

#include "lang/probe.h"

/* Whether what follows "uprobe:" is meant as one. A symbol's version and a path can hold an '@' too. */
bool is_source_line(const char *body);
/* Sets the probe's file, source, line and name. It cuts `body` up, and keeps pointers into it. */
int source_line_parse(char *body, struct arena *arena, struct probe_spec *probe);

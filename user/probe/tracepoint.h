/* A kernel tracepoint: a trace event with the fields of its format, or a raw one with its BTF-typed arguments. */
#pragma once

#include "probe/kind.h"

extern const struct probe_kind tracepoint_kind, raw_tracepoint_kind;

/* Whether it is spelt GROUP:NAME, with no prefix, and so may be a tracepoint where there is no such marker. */
bool may_be_tracepoint(const struct probe_spec *probe);
/* `marker_result` is what the search for the marker gave, with no points. It stands unless there is a tracepoint. */
int find_tracepoint_instead(struct finder *finder, const struct probe_spec *probe, int marker_result,
			    point_list *points);

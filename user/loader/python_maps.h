/* The maps of bpf/stack/python.h. In a trace that takes no Python frames, each keeps its one entry. */
#pragma once

#include "loader/result_maps.h"
#include "plan/plan.h"
#include "records.h"

struct probekit_bpf;

/* Before the object is loaded, and after `scratches` is sized. It also stores the plan's interpreters. */
void python_maps_prepare(struct probekit_bpf *object, const struct plan *plan, uint32_t cpu_count);
struct python_maps python_maps_of(const struct probekit_bpf *object, const struct plan *plan);

/* Attaches to kernel functions. It chooses a back end for each by trying them. */
#pragma once

#include "attach/attacher.h"

int kernel_probes_attach(struct attacher *attacher);
/* The hits that kprobes have missed since they were attached. */
uint64_t kernel_probes_missed(const struct attacher *attacher);

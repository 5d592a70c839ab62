/* What this kernel lets this user do, found by trying. Unless it says otherwise, each gives 0 or -errno. */
#pragma once

#include <stdbool.h>

int feature_bpf(void);
int feature_btf(void);
int feature_uprobes(void);
int feature_uprobe_multi(void);
/* Before Linux 6.10, a uprobe_multi link for one process fired in only one of its threads. */
bool feature_uprobe_multi_covers_threads(void);
/* From Linux 6.18 until its fix in 7.2, a uprobe on a five-byte nop becomes a call, which writes into the red zone. */
bool feature_uprobes_call_from_nop5(void);
/* Gives the BTF id of a kernel function that nothing calls. */
int feature_idle_function(void);
int feature_fentry(void);
int feature_kprobes(void);
int feature_kprobe_multi(void);
int feature_tracepoint(const char *name);
int feature_counter(const char *name);
int feature_bpffs(void);

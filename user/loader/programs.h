/* The BPF programs, each loaded when it is first needed, with the type that its attachment calls for. */
#pragma once

#include <linux/bpf.h>
#include <stdint.h>

#include "base/vec.h"
#include "loader/dead_functions.h"

/* BPF_TRACE_UPROBE_MULTI, which is newer than the headers that we build with. */
#define ATTACH_UPROBE_MULTI 48

enum program_kind {
	PROGRAM_UPROBE,
	PROGRAM_UPROBE_MULTI,
	PROGRAM_KPROBE,
	PROGRAM_KPROBE_MULTI,
	PROGRAM_KPROBE_MISSES,
	PROGRAM_KPROBE_MULTI_MISSES,
	PROGRAM_CALIBRATE,
	PROGRAM_FENTRY,
	PROGRAM_FEXIT,
	PROGRAM_SYS_ENTER,
	PROGRAM_SYS_EXIT,
	PROGRAM_RAW_TRACEPOINT,
	PROGRAM_TRACE_EVENT,
	PROGRAM_COUNT_SKIP,
	PROGRAM_SAMPLE,
	PROGRAM_SWITCH,
	PROGRAM_WAKEUP,
	PROGRAM_LOOK,
	PROGRAM_FLUSH_WAIT,
	PROGRAM_FIND_SLEEPERS,
	PROGRAM_START_WAIT,
	PROGRAM_WATCHPOINT,
	PROGRAM_CHECK_CELLS,
	PROGRAM_SWEEP_SPAN,
	PROGRAM_TRY_CLASSIFIER,
	PROGRAM_IDENTIFY_FILE,
	PROGRAM_FORK,
	PROGRAM_EXEC,
	PROGRAM_EXIT,
	PROGRAM_KINDS,
};

_Static_assert(PROGRAM_KINDS <= 32, "a set of kinds is the bits of an unsigned");

#define PROGRAM_LICENSE "Dual BSD/GPL"

struct bpf_object_skeleton;
struct pk_settings;

/* Set the first two, and leave the rest zero. */
struct programs {
	struct arena *arena;
	const struct pk_settings *settings;
	struct bpf_map *read_only; /* libbpf's map for them */
	VEC(struct program_template) templates;
	int btf;
	int shared[PROGRAM_KINDS];
	VEC(int) loaded;
};

/* Call it before opening the object. */
void programs_claim_section(void);
/* Loads the object's maps, and keeps the code of the programs whose bits are in `kinds`. Gives 0 or -errno. */
int programs_load_object(struct programs *programs, struct bpf_object_skeleton *skeleton, unsigned kinds);
void programs_close(struct programs *programs);

/* A descriptor that `programs` owns; or -1, with an error. */
int programs_get(struct programs *programs, enum program_kind kind);
/* Runs it once, in our own context. -1, with an error. */
int programs_run(struct programs *programs, enum program_kind kind, const uint64_t *arguments, size_t count);
/* A copy for one kernel function; `module_btf` is 0 in the kernel proper. Gives -errno, and sets no error. */
int programs_load_for_function(struct programs *programs, enum program_kind kind, uint32_t btf_id, int module_btf);
/* A copy with `value` in its blank (include/blank.h), or the address of the kernel's variable. They fail likewise. */
int programs_load_copy(struct programs *programs, enum program_kind kind, uint64_t value);
int programs_load_with_variable(struct programs *programs, enum program_kind kind, uint32_t btf_id);
/* How often the kernel skipped a program because it was running already. */
uint64_t program_misses(int program);
uint64_t programs_recursion_misses(const struct programs *programs);

/* A program that does nothing, to try a feature with. The caller closes it. Gives -errno. */
int program_load_empty(enum program_kind kind, uint32_t btf_id);

/* Attaches the probes of one file, for one process or for any: in one link where the kernel can, else one by one. */
#pragma once

#include "attach/attacher.h"

/* Set the first two, and leave the rest zero. */
struct uprobes {
	struct attacher *attacher;
	struct link_cleanup *cleanup;
	struct set refused_instructions; /* by file and offset */
	struct set forbidden_files;
};

struct uprobe_target {
	struct target_file *file;
	pid_t pid;	    /* 0 for any process */
	pid_t attach_tid;   /* the live thread of it that the kernel is given */
	bool only_installs; /* the breakpoints and the semaphores: a hit does nothing */
};

void uprobes_free(struct uprobes *uprobes);

/* Whether one link will take all the probes. */
bool uprobes_use_multi(struct uprobe_target target);
/* Adds to `links`, even when it fails part of the way. A process that has gone is no error. */
int uprobes_attach(struct uprobes *uprobes, struct uprobe_target target, const uprobe_list *list,
		   struct link_set *links);
/* While a file is forbidden, as when it is being overwritten, uprobes_attach() does nothing for it. */
void uprobes_set_forbidden(struct uprobes *uprobes, const struct target_file *file, bool is_forbidden);

/* Skips the instructions that the kernel would refuse in silence, when a process comes to map the file. */
int uprobes_try_doubtful(struct uprobes *uprobes, const struct plan_file *file);
/* Warns if the process in which the file was found has no breakpoint. */
void uprobes_check_installed(const struct uprobes *uprobes, const struct plan_file *file);

/* The processes in scope, and the files in which their probes are sought. Each file is opened once. */
#pragma once

#include "base/hashmap.h"
#include "binary/elf/binary.h"
#include "sys/proc/cgroup.h"
#include "sys/proc/mappings.h"
#include "target/request.h"

#define DESCRIPTORS_TO_OPEN_A_FILE 3

struct target_file {
	struct binary *elf;
	bool is_library;
	bool is_in_scope;	  /* a process in scope has it, or the command will */
	bool is_planned;	  /* the plan names it, so it must stay as it was read */
	bool was_searched;	  /* for the markers that are watched for */
	struct mapped_file first; /* where it was first seen in a process; the pid is 0 if it never was */
};

/* Whether a process's mapping with that inode number is likely to be of this file. */
bool target_file_has_inode(const struct target_file *file, uint64_t inode);

typedef VEC(struct target_file *) file_list;

void file_list_add_once(struct arena *arena, file_list *files, struct target_file *file);

struct targets {
	struct arena *arena;
	const struct request *request;
	pid_list processes; /* as the trace begins; empty for a command, and for the whole machine */
	struct cgroup cgroup;
	file_list opened;

	file_list in_scope;
	bool in_scope_is_listed;
	struct hashmap by_inode, by_mapping;
};

int targets_init(struct targets *targets, const struct request *request, struct arena *arena);
void targets_free(struct targets *targets);

/* The executables and libraries of the processes in scope, or those that the command will start with. */
int targets_in_scope(struct targets *targets, const file_list **files);
/* Appends what a path, a library's short name or a command's name stands for. */
int targets_named(struct targets *targets, const char *name, file_list *files);
/* The ELF file that running the command loads. NULL, with an error. */
struct target_file *targets_program(struct targets *targets, const char *command);
/* Appends the libraries that a file would load. */
void targets_libraries_of(struct targets *targets, const struct target_file *file, file_list *files);
/* NULL, with an error, if it cannot be opened or is not ELF. */
struct target_file *targets_mapped(struct targets *targets, const struct mapped_file *mapped);
/* Where a probe without a file is sought: the -x files, else those in scope. */
int targets_searched(struct targets *targets, file_list *files);

/* For messages: the command, or a process that was named, if it is a 32-bit program; else NULL. */
const char *targets_32_bit_program(struct targets *targets);

/* A library that cannot be opened is passed over, so this fails if a lack of descriptors may have been why. */
int targets_check_descriptors(void);
/* Fails if a file was rewritten since it was opened, as what was found in it may then be wrong. */
int targets_check_unchanged(const struct targets *targets);

/* For messages: "process 4121 (mysqld)", and the option that lists it, "-p 4121". */
const char *targets_describe(const struct targets *targets, const file_list *files, const char **list_option);

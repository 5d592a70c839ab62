/* What a process has mapped, and how to open those files, even if deleted or in another mount namespace. */
#pragma once

#include <sys/types.h>

#include "binary/elf/binary.h"

/* As /proc/PID/maps gives it, which on btrfs and overlayfs is not what stat() gives. */
struct file_id {
	uint64_t device, inode;
};

struct mapping {
	uint64_t start, end, offset;
	struct file_id id; /* zeros where there is no file */
	const char *path;  /* without " (deleted)"; "" or a name such as "[vdso]" where there is no file */
	bool is_code, is_writable, is_shared;
	bool is_deleted;
};

typedef VEC(struct mapping) mapping_list;

/* Appends a process's mappings, by address. -1, with an error, if it has gone or may not be read. */
int mappings_read(pid_t pid, struct arena *arena, mapping_list *mappings);
/* Appends the well-formed lines of a maps file. */
void mappings_parse(const char *text, size_t size, struct arena *arena, mapping_list *mappings);
/* Takes the kernel's " (deleted)" off the end of a path, and says whether it was there. */
bool path_strip_deleted(char *path);

/* A file with code in a process. */
struct mapped_file {
	pid_t pid;
	const char *path; /* to show; it is in the process's own mount namespace */
	const char *root; /* "/proc/TID/root", for binary_adopt() */
	struct file_id id;
	bool is_executable; /* the program itself */
	bool is_deleted;
	uint64_t start, end, offset; /* of its lowest mapping of code */
};

typedef VEC(struct mapped_file) mapped_file_list;

/* Appends each such file once, the executable first. Fails as mappings_read() does. */
int mapped_files_read(pid_t pid, struct arena *arena, mapped_file_list *files);
/* A read-only descriptor of the regular file that is mapped, or -1 with an error. */
int mapped_file_open(const struct mapped_file *file);
/* What to add to the link-time addresses of `elf`, which is that file, to get the process's. */
bool mapped_file_load_bias(const struct mapped_file *file, const struct binary *elf, uint64_t *bias);

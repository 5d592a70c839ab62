/* The files of --types, and the kernel's BTF, which type_search.c looks in. */
#pragma once

#include "binary/dwarf/object_file.h"
#include "sys/kernel/btf.h"

/* One file of --types, or the kernel's BTF. It has either `info` or `btf`. */
struct type_file {
	const char *path;
	struct debug_info *info;
	struct btf_file *btf;
	struct object_file *object;
	struct binary *linked;
};

struct type_answer;

struct type_sources {
	VEC(struct type_file) given;
	struct type_file kernel;
	VEC(struct type_answer *) answers;
};

int type_sources_open(struct type_sources *sources, const string_list *paths, struct arena *arena);
/* Takes NULL. */
void type_sources_close(struct type_sources *sources);

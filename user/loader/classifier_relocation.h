/* Has libbpf make a classifier's maps and relocate its code, in a child process. */
#pragma once

#include "binary/bpf/classifier_code.h"
#include "binary/bpf/classifier_file.h"

#define MAX_CLASSIFIER_MAPS 16

struct classifier_maps {
	int descriptors[MAX_CLASSIFIER_MAPS];
	size_t count;
};

struct classifier_line {
	unsigned first_instruction, number;
	char file[120], text[128];
};

struct relocated_classifier {
	struct bpf_insn *code; /* checked. It starts with the classifier, and refers to no maps but its own */
	size_t length;
	VEC(struct classifier_line) lines; /* empty without -g */
};

/* `btf_path` is that of --btf, or NULL. Close `maps` even after a failure. */
int classifier_relocate(const struct classifier_file *file, const char *btf_path, struct arena *arena,
			struct relocated_classifier *relocated, struct classifier_maps *maps);
void classifier_maps_close(struct classifier_maps *maps);

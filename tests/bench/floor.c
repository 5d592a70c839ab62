/*
 * The least that tracing can cost: a BPF program that does nothing, attached in the cheapest way that the kernel has.
 *
 *	floor FILE MARKER...    on those markers
 *	floor                   on the entry of every system call
 *
 * It says "Tracing", and detaches at the end of its input.
 */
#include <bpf/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attach/attacher.h"
#include "base/error.h"
#include "base/text.h"
#include "binary/elf/markers.h"
#include "loader/features.h"
#include "loader/uprobe_multi.h"

static int checked(int descriptor, const char *what)
{
	if (descriptor >= 0)
		return descriptor;
	fprintf(stderr, "floor: cannot %s: %s\n", what, strerror(-descriptor));
	exit(1);
}

static int attach_to_site(const char *path, const struct marker_site *site)
{
	bool has_multi = feature_uprobe_multi() == 0;
	int program = checked(program_load_empty(has_multi ? PROGRAM_UPROBE_MULTI : PROGRAM_UPROBE, 0), "load");

	if (has_multi)
		return uprobe_multi_link(
			program, &(struct uprobe_batch){ path, &site->offset, &site->semaphore_offset, .count = 1 });
	return attach_to_perf_event(program, perf_open_uprobe(path, site->offset, site->semaphore_offset, false, -1),
				    0);
}

static void attach_to_marker(const char *path, const char *name)
{
	struct binary *file = binary_open(path);
	size_t sites = 0;

	if (!file)
		exit(error_report());
	vec_each(site, binary_markers(file)) {
		if (text_equals(site->name, name)) {
			checked(attach_to_site(path, site), "attach");
			sites++;
		}
	}
	if (!sites) {
		fprintf(stderr, "floor: no marker %s in %s\n", name, path);
		exit(2);
	}
	binary_close(file);
}

int main(int argc, char **argv)
{
	if (argc == 1)
		checked(bpf_raw_tracepoint_open("sys_enter", checked(program_load_empty(PROGRAM_SYS_ENTER, 0), "load")),
			"attach");
	for (int i = 2; i < argc; i++)
		attach_to_marker(argv[1], argv[i]);
	fputs("Tracing\n", stderr);
	while (getchar() != EOF)
		continue;
	return 0;
}

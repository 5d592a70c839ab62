/*
 * The least that tracing can cost: a BPF program that does nothing, attached in the cheapest way that the kernel has.
 *
 *	floor FILE MARKER...    on those markers
 *	floor                   on the entry of every system call
 *
 * With --stream OBJECT first, the program is that of stream.bpf.c, whose records are thrown away unread. With --wide
 * first, each probe goes on the wide nop that follows the marker's own.
 *
 * It says "Tracing", and detaches at the end of its input.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/attacher.h"
#include "base/error.h"
#include "base/text.h"
#include "binary/elf/markers.h"
#include "loader/features.h"
#include "loader/uprobe_multi.h"

#define DISCARD_EVERY_MS 10

static struct bpf_object *stream;
static uint64_t shift;

static int checked(int descriptor, const char *what)
{
	if (descriptor >= 0)
		return descriptor;
	fprintf(stderr, "floor: cannot %s: %s\n", what, strerror(-descriptor));
	exit(1);
}

static int load_program(bool has_multi)
{
	if (!stream)
		return program_load_empty(has_multi ? PROGRAM_UPROBE_MULTI : PROGRAM_UPROBE, 0);
	struct bpf_program *program = bpf_object__next_program(stream, NULL);

	bpf_program__set_expected_attach_type(program, has_multi ? ATTACH_UPROBE_MULTI : 0);
	return bpf_object__load(stream) ?: bpf_program__fd(program);
}

/* The map's first page has the reader's position, and its second the writers'. */
static void discard_records(void)
{
	int ring = bpf_object__find_map_fd_by_name(stream, "events"), page = getpagesize();
	volatile unsigned long *consumed = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, ring, 0);
	const volatile unsigned long *produced = mmap(NULL, page, PROT_READ, MAP_SHARED, ring, page);

	while (poll(&(struct pollfd){ STDIN_FILENO, .events = POLLIN }, 1, DISCARD_EVERY_MS) == 0)
		*consumed = *produced;
}

static int attach_to_site(const char *path, const struct marker_site *site)
{
	bool has_multi = feature_uprobe_multi() == 0;
	int program = checked(load_program(has_multi), "load");
	uint64_t offset = site->offset + shift;

	if (has_multi)
		return uprobe_multi_link(program,
					 &(struct uprobe_batch){ path, &offset, &site->semaphore_offset, .count = 1 });
	return attach_to_perf_event(program, perf_open_uprobe(path, offset, site->semaphore_offset, false, -1), 0);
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
	int first = 1;

	if (argc > 2 && text_equals(argv[1], "--stream")) {
		stream = bpf_object__open(argv[2]);
		checked(stream ? 0 : -ENOENT, "open the object");
		first = 3;
	} else if (argc > 1 && text_equals(argv[1], "--wide")) {
		shift = 1;
		first = 2;
	}
	if (argc == 1)
		checked(bpf_raw_tracepoint_open("sys_enter", checked(program_load_empty(PROGRAM_SYS_ENTER, 0), "load")),
			"attach");
	for (int i = first + 1; i < argc; i++)
		attach_to_marker(argv[first], argv[i]);
	fputs("Tracing\n", stderr);
	if (stream)
		discard_records();
	while (getchar() != EOF)
		continue;
	return 0;
}

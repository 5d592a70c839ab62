#include "loader/python_maps.h"

#include <sys/param.h>
#include <unistd.h>

#include "probekit.skel.h"

#define LEAST_RING_SIZE (1U << 19)
#define BURST_RING_SIZE (8U << 20)
/* A stack of 30 frames takes five chunks and a link. */
#define LEAST_PIECES 65536U
#define PIECES_PER_KEY 8
/* Half a second's samples wait in the ring, and a new stack of 100 frames takes 2 KiB. */
#define BYTES_PER_HERTZ 1024

static uint32_t ring_size(const struct request *request, uint32_t cpu_count)
{
	uint32_t size = LEAST_RING_SIZE;

	/* Hits and waits come in bursts, and only a clock's samples at a known rate. */
	if (!request->sampled || !request->sampled->is_clock || request->wall)
		return BURST_RING_SIZE;
	while (size < BURST_RING_SIZE && size < request->frequency * cpu_count * BYTES_PER_HERTZ)
		size *= 2;
	return size;
}

void python_maps_prepare(struct probekit_bpf *object, const struct plan *plan, uint32_t cpu_count)
{
	struct pk_python_files *files = &object->bss->python_files;

	if (!plan->settings.has_python)
		return;
	if (plan->request->pin_folder)
		bpf_map__set_max_entries(object->maps.python_pieces,
					 (uint32_t)MAX(LEAST_PIECES, plan->request->max_keys * PIECES_PER_KEY));
	else
		bpf_map__set_max_entries(object->maps.python_records, ring_size(plan->request, cpu_count));
	bpf_map__set_max_entries(object->maps.python_cache, PK_PYTHON_CACHE_ENTRIES);
	bpf_map__set_max_entries(object->maps.scratch_python, bpf_map__max_entries(object->maps.scratches));
	files->page_size = (uint64_t)getpagesize();
	vec_each(file, &plan->interpreters)
		files->files[files->count++] = *file;
}

struct python_maps python_maps_of(const struct probekit_bpf *object, const struct plan *plan)
{
	if (!plan->settings.has_python)
		return (struct python_maps){ 0 };
	if (plan->request->pin_folder)
		return (struct python_maps){ NULL, bpf_map__fd(object->maps.python_pieces), .is_pinned = true };
	return (struct python_maps){ NULL, bpf_map__fd(object->maps.python_records),
				     .ring_size = bpf_map__max_entries(object->maps.python_records) };
}

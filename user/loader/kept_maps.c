#include "loader/kept_maps.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "probekit.skel.h"

struct spare {
	int number, copy;
};

int kept_maps_take(struct kept_maps *kept, struct probekit_bpf **skeleton, struct arena *arena)
{
	VEC(struct spare) spares = { 0 };
	struct bpf_map *map;
	void *globals = mmap(NULL, sizeof(*kept->globals), PROT_READ | PROT_WRITE, MAP_SHARED,
			     bpf_map__fd((*skeleton)->maps.bss), 0);
	int cause = 0;

	if (globals == MAP_FAILED)
		return -errno;
	kept->globals = globals;
	vec_push(arena, &spares, (struct spare){ .number = bpf_object__btf_fd((*skeleton)->obj) });
	bpf_object__for_each_map(map, (*skeleton)->obj)
		vec_push(arena, &spares, (struct spare){ .number = bpf_map__fd(map) });
	vec_each(spare, &spares) {
		spare->copy = fcntl(spare->number, F_DUPFD_CLOEXEC, 0);
		if (spare->copy < 0 && spare->number >= 0)
			cause = errno;
	}
	if (!cause) {
		probekit_bpf__destroy(*skeleton);
		*skeleton = NULL;
	}
	vec_each(spare, &spares) {
		if (spare->copy < 0)
			continue;
		if (!cause)
			vec_push(arena, &kept->descriptors, dup3(spare->copy, spare->number, O_CLOEXEC));
		close(spare->copy);
	}
	return -cause;
}

void kept_maps_close(struct kept_maps *kept)
{
	if (kept->globals)
		munmap(kept->globals, sizeof(*kept->globals));
	vec_each(descriptor, &kept->descriptors)
		close(*descriptor);
}

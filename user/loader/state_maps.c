#include "loader/state_maps.h"

#include "probekit.skel.h"

void state_maps_size(struct probekit_bpf *object, const struct pk_settings *settings)
{
	if (settings->state.has_classifier || settings->state.tag_count)
		bpf_map__set_max_entries(object->maps.state_spaces, bpf_map__max_entries(object->maps.scratches));
	if (settings->state.needs_otel_keys)
		bpf_map__set_max_entries(object->maps.otel_keys, bpf_map__max_entries(object->maps.image_biases));
}

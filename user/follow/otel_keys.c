#include "follow/otel_keys.h"

#include <bpf/bpf.h>

#include "base/log.h"
#include "base/text.h"
#include "sys/proc/otel_context.h"

static bool is_known_schema(const char *schema)
{
	return text_equals(schema, "tls_v1") || text_equals(schema, "tlsdesc_v1") ||
	       text_equals(schema, "tlsdesc_v1_dev");
}

static int16_t number_of(const struct otel_context *context, const char *name)
{
	vec_each(key, &context->keys)
		if (text_equals(*key, name))
			return (int16_t)(key - context->keys.items);
	return PK_OTEL_NO_SUCH_KEY;
}

/* Leaves `keys` as it was if the process has no context that can be read. */
static bool read_keys(const struct pk_state_settings *settings, pid_t pid, struct pk_otel_keys *keys)
{
	struct arena scratch = { 0 };
	struct otel_context context;
	bool was_read = otel_context_read(pid, &scratch, &context);

	if (was_read) {
		keys->version_address = context.timestamp_address;
		keys->version = context.timestamp;
		keys->has_numbers = context.schema && is_known_schema(context.schema);
		for (uint32_t i = 0; i < settings->tag_count; i++)
			keys->numbers[i] = number_of(&context, (const char *)settings->tags[i].key);
		if (context.schema && !keys->has_numbers)
			log_warning("OpenTelemetry's schema %.40s is not known, so its attributes are `unknown`",
				    context.schema);
	}
	arena_free(&scratch);
	return was_read;
}

void otel_keys_look(const struct loader *loader, pid_t pid)
{
	struct pk_otel_keys keys = { .was_answered = true };

	if (loader->settings.state.needs_otel_keys && read_keys(&loader->settings.state, pid, &keys))
		bpf_map_update_elem(loader->maps.otel_keys, &pid, &keys, BPF_ANY);
}

void otel_keys_answer(const struct loader *loader, pid_t pid)
{
	struct pk_otel_keys keys;

	if (!loader->settings.state.needs_otel_keys || bpf_map_lookup_elem(loader->maps.otel_keys, &pid, &keys))
		return;
	keys.was_answered = true;
	keys.version_address = 0;
	if (!read_keys(&loader->settings.state, pid, &keys))
		log_verbose("process %d has no OpenTelemetry process context that can be read", pid);
	/* An exit or an exec may have removed it meanwhile. */
	bpf_map_update_elem(loader->maps.otel_keys, &pid, &keys, BPF_EXIST);
}

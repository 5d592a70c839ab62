#include "cli/start_line.h"

#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "base/log.h"

const char *describe_schema(const struct schema *schema, struct arena *arena)
{
	const char *names[2] = { NULL };
	size_t count = 0;

	if (schema->profile.event)
		return schema->profile.event;
	vec_each(probe, &schema->probes)
		if (!probe->is_skipped && count++ < COUNT_OF(names))
			names[count - 1] = probe->name;
	if (count > COUNT_OF(names))
		return arena_printf(arena, "%zu probes", count);
	return count < 2 ? names[0] : arena_printf(arena, "%s and %s", names[0], names[1]);
}

const char *describe_probes(const struct request *request, const struct schema *schema, struct arena *arena)
{
	return describe_schema(schema, arena)
		       ?: arena_printf(arena, "%s, once it is loaded,", request->probes.items[0].text);
}

const char *describe_scope(const struct request *request, struct arena *arena)
{
	char comm[COMM_SIZE];

	if (request->tids.count == 1)
		return arena_printf(arena, "in thread %d", request->tids.items[0]);
	if (request->tids.count)
		return arena_printf(arena, "in %zu threads", request->tids.count);
	if (request->pids.count + (request->command != NULL) > 1)
		return arena_printf(arena, "in %zu processes", request->pids.count + (request->command != NULL));
	if (request->pids.count)
		return arena_printf(arena, "in process %d (%s)", request->pids.items[0],
				    process_comm(request->pids.items[0], comm));
	if (request->command)
		return arena_printf(arena, "in %s", request->command[0]);
	return request->cgroup ? arena_printf(arena, "in cgroup %s", request->cgroup) : "on the whole machine";
}

static const char *with_gates(const char *text, const char *option, const probe_list *gates, struct arena *arena)
{
	vec_each(gate, gates)
		text = arena_printf(arena, "%s %s %s", text, option, gate->text);
	return text;
}

const char *describe_selection(struct invocation *invocation)
{
	const struct request *request = &invocation->request;
	struct arena *arena = &invocation->arena;
	const char *text = invocation->own_filter ? arena_printf(arena, " -f '%s'", invocation->own_filter) : "";

	text = with_gates(text, "--start", &request->starts, arena);
	text = with_gates(text, "--stop", &request->stops, arena);
	text = with_gates(text, "--within", &request->withins, arena);
	if (invocation->keeps_idle)
		text = arena_printf(arena, "%s --idle", text);
	return text + (*text == ' ');
}

const char *describe_time(uint64_t unix_ns, struct arena *arena)
{
	time_t seconds = (time_t)(unix_ns / NS_PER_SECOND);
	char text[32] = "";
	struct tm parts;

	if (seconds && localtime_r(&seconds, &parts))
		strftime(text, sizeof(text), "%F %T", &parts);
	return arena_strdup(arena, text);
}

void show_start_line(struct invocation *invocation, const struct schema *schema, const char *backends)
{
	const struct request *request = &invocation->request;
	struct arena *arena = &invocation->arena;
	bool ends_itself = invocation->launched || invocation->duration_ns || request->detaches;

	log_line("Tracing %s%s %s with %s.%s", describe_probes(request, schema, arena),
		 request->frequency ? arena_printf(arena, " at %" PRIu64 " Hz", request->frequency) : "",
		 describe_scope(request, arena), backends, ends_itself ? "" : " Ctrl-C ends.");
}

#include "engine/trial.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "engine/engine.h"
#include "loader/features.h"

#define SMALL_ROOM 16

enum trial_kind {
	TRIAL_USER,
	TRIAL_KERNEL,
	TRIAL_SAMPLES,
	TRIAL_KINDS,
};

struct trial {
	struct request request;
	struct planner *planner;
	struct engine *engine;
};

struct trials {
	struct arena arena;
	const char *btf_path;
	struct trial each[TRIAL_KINDS];
};

struct trials *trials_new(const char *btf_path)
{
	struct trials *trials = xcalloc(1, sizeof(*trials));

	trials->btf_path = btf_path;
	return trials;
}

void trials_free(struct trials *trials)
{
	for (struct trial *trial = trials->each; trial < trials->each + TRIAL_KINDS; trial++) {
		engine_close(trial->engine);
		planner_free(trial->planner);
	}
	arena_free(&trials->arena);
	free(trials);
}

static enum trial_kind trial_for(enum program_kind kind)
{
	switch (kind) {
	case PROGRAM_UPROBE:
	case PROGRAM_UPROBE_MULTI:
	case PROGRAM_FORK:
	case PROGRAM_EXEC:
	case PROGRAM_EXIT:
		return TRIAL_USER;
	case PROGRAM_SAMPLE:
	case PROGRAM_SWITCH:
		return TRIAL_SAMPLES;
	default:
		return TRIAL_KERNEL;
	}
}

/* The user trial waits for a marker that never comes. That needs no file, and loads the BPF code for holds too. */
static int fill_request(struct request *request, enum trial_kind kind, struct arena *arena)
{
	static char self[] = "/proc/self/exe";
	static char *const command[] = { self, NULL };

	if (kind == TRIAL_SAMPLES) {
		struct state_source *source =
			vec_push(arena, &request->state_sources, (struct state_source){ .kind = STATE_WATCH });

		request->sampled = perf_counter_named("cpu-clock");
		request->frequency = 1;
		request->wall = request->wants_leaf = true;
		return variable_parse("0x1000:u32", arena, &source->variable);
	}
	request->command = command;
	return probe_parse(kind == TRIAL_USER ? "usdt:probekit:trial" : "fentry:sys_close", BARE_IS_ERROR, arena,
			   vec_push(arena, &request->probes, (struct probe_spec){ 0 }));
}

static struct engine *engine_for(struct trials *trials, enum trial_kind kind)
{
	struct trial *trial = &trials->each[kind];

	if (trial->engine)
		return trial->engine;
	planner_free(trial->planner);
	*trial = (struct trial){ .request = { .btf_path = trials->btf_path,
					      .string_length = DEFAULT_STRING_LENGTH,
					      .totals = true,
					      .max_keys = SMALL_ROOM,
					      .max_spans = SMALL_ROOM } };
	if (fill_request(&trial->request, kind, &trials->arena))
		return NULL;
	trial->planner = planner_new(&trial->request);
	trial->engine = trial->planner ? engine_load(trial->planner, 0) : NULL;
	return trial->engine;
}

int trials_load(struct trials *trials, enum program_kind kind)
{
	struct engine *engine = engine_for(trials, trial_for(kind));

	if (!engine)
		return -1;
	if (kind != PROGRAM_FENTRY)
		return programs_get(engine_programs(engine), kind) < 0 ? -1 : 0;
	int function = feature_idle_function();
	int program = function < 0 ? function
				   : programs_load_for_function(engine_programs(engine), kind, (uint32_t)function, 0);

	return program < 0 ? fail_system("the kernel refused the BPF program for fentry: %s", strerror(-program)) : 0;
}

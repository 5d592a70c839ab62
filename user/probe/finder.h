/* All that probes are looked up in. */
#pragma once

#include "base/location.h"
#include "lang/provider.h"
#include "sys/kernel/kernel_functions.h"
#include "target/targets.h"

struct finder {
	struct arena *arena;
	const struct request *request;
	struct targets targets;
	struct provider_set providers;
	struct kernel_catalogue *catalogue;
	struct type_sources *type_sources;			     /* of probe/type_search.c */
	struct variable_answer *variable_answers;		     /* of value/variable.c */
	struct watched_word *watched_words;			     /* of probe/watchpoint.h */
	const struct application_value *marked_values[PK_MAX_MARKS]; /* what each mark is to --app, if anything */
	bool only_lists; /* so `missed_calls`, which takes a search of DWARF, is not wanted */
};

int finder_init(struct finder *finder, const struct request *request, struct arena *arena);
void finder_free(struct finder *finder);

#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "lang/probe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	char *text = memcpy(xcalloc(size + 1, 1), data, size);
	struct probe_spec probe;

	for (enum bare_word bare = BARE_IS_ERROR; bare <= BARE_IS_KERNEL_ONLY; bare++)
		if (probe_parse(text, bare, &arena, &probe) == 0 && !probe.has_address && !probe.variable) {
			probe_matches_provider(&probe, probe.name);
			marker_end_names(probe.name, &arena, &(string_list){ 0 });
		}
	mark_parse(text, BARE_IS_ERROR, &arena, &(struct mark_spec){ 0 });
	phase_parse(text, BARE_IS_ERROR, &arena, &(struct phase_spec){ 0 });
	free(text);
	arena_free(&arena);
	return 0;
}

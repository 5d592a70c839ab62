/* Has BPF report the spans that no hit will find out: those of programs that have gone, and at the end all. */
#pragma once

#include "loader/loader.h"
#include "store/open_spans.h"

/* Zeros do nothing. Only the main thread uses it. */
struct unfinished {
	const struct loader *loader; /* NULL without --unfinished */
	struct open_spans open;
	uint64_t programs_left, listed_ns; /* as of the last listing */
	bool has_stopped;
};

int unfinished_open(struct unfinished *unfinished, struct loader *loader);
void unfinished_close(struct unfinished *unfinished);

/* Call it once no hit is under way. What the ring has no room for is left to unfinished_report(). */
void unfinished_stop(struct unfinished *unfinished, uint64_t stop_ns);
/* Reports a batch, and gives whether more are waiting. Unless it `is_urgent`, it looks for more only once a second. */
bool unfinished_report(struct unfinished *unfinished, bool is_urgent);

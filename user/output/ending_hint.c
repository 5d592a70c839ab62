#include "output/ending_hint.h"

#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "base/memory.h"

static const struct {
	const char *ending, *format;
} endings[] = {
	{ ".html", "html or flame" }, { ".htm", "html or flame" }, { ".svg", "flame, which is an HTML page" },
	{ ".json", "json" },	      { ".jsonl", "json" },	   { ".ndjson", "json" },
	{ ".folded", "folded" },      { ".collapsed", "folded" },  { ".pprof", "pprof" },
	{ ".pb.gz", "pprof" },	      { ".pb", "pprof" },	   { ".prof", "pprof" },
	{ ".pftrace", "perfetto" },   { ".perfetto", "perfetto" }, { ".prom", "prometheus" },
};

void hint_at_format_of(const char *path)
{
	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		size_t length = strlen(path), ending_length = strlen(endings[i].ending);

		if (length > ending_length && strcasecmp(path + length - ending_length, endings[i].ending) == 0)
			log_warning("%s will hold plain text; for what its name suggests, add --format %s", path,
				    endings[i].format);
	}
}

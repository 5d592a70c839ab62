/*
 * Markers that fire only while the semaphore of another is raised too. CPython 3.11 looks at those of function__entry
 * and function__return only on its tracing path, which it takes while that of `line` is raised.
 */
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/elf/symbols.h"
#include "planner/planner.h"

#define PYTHON_3_11 0x030b

/* Py_Version came with 3.11. Earlier versions need no companion, and what it does to later ones is not known. */
static bool is_python_3_11(struct planner *planner, struct binary *elf)
{
	symbol_list found = { 0 };
	uint32_t version = 0;

	binary_symbols_named(elf, "Py_Version", planner->arena, &found);
	return found.count && binary_read(elf, found.items[0].address, &version, sizeof(version)) &&
	       version >> 16 == PYTHON_3_11;
}

/* That path asserts that a tracing function is set, which `line` alone does not do. */
static int check_assertions(struct binary *elf, const struct marker_site *marker)
{
	if (!binary_imports(elf, "__assert_fail"))
		return 0;
	return fail_input_hint("trace a build without assertions, such as python3.11; gc__start and the other markers "
			       "are safe here, and --exclude leaves one out of a glob",
			       "%s:%s would abort %s: Python 3.11 fails an assertion while python:line is enabled",
			       marker->provider, marker->name, elf->path);
}

/* The companion's own site would trap at every line of Python; the file's start-up code runs at most once. */
static void raise_semaphore(struct planner *planner, uint32_t site, const struct marker_site *companion)
{
	struct target_file *file = planner->drafts.items[site].point.file;

	if (binary_semaphore_page_is_shared(file->elf, companion)) {
		add_carrier(planner, site, companion);
		return;
	}
	int64_t host = site_at_init(planner, file, 0);

	if (host >= 0)
		planner->drafts.items[host].point.marker = companion;
}

int raise_companion(struct planner *planner, uint32_t site, const struct marker_site *marker)
{
	struct target_file *file = planner->drafts.items[site].point.file;
	const char *companion = marker_companion(marker->provider, marker->name);
	bool is_line = text_equals(marker->provider, "python") && text_equals(marker->name, "line");

	if ((!companion && !is_line) || !is_python_3_11(planner, file->elf))
		return 0;
	if (check_assertions(file->elf, marker))
		return -1;
	vec_each(other, binary_markers(file->elf)) {
		if (!companion || !other->semaphore_offset || !text_equals(other->provider, marker->provider) ||
		    !text_equals(other->name, companion))
			continue;
		raise_semaphore(planner, site, other);
		if (!planner->has_told_of_companion)
			log_line(
				"Also raising the semaphore of %s:%s, which %s needs; that slows every line of Python.",
				marker->provider, companion, marker->name);
		planner->has_told_of_companion = true;
		break;
	}
	return 0;
}

/*
 * Markers that fire only while the semaphore of another is raised too. CPython 3.11 looks at those of function__entry
 * and function__return only on its tracing path, which it takes while that of `line` is raised.
 */
#include "probe/semaphores.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/elf/symbols.h"
#include "probe/hook.h"
#include "probe/semaphore_uprobes.h"

#define PYTHON_3_11 0x030b

/* Py_Version came with 3.11. Earlier versions need no companion, and what it does to later ones is not known. */
static bool is_python_3_11(struct arena *arena, struct binary *elf)
{
	symbol_list found = { 0 };
	uint32_t version = 0;

	binary_symbols_named(elf, "Py_Version", arena, &found);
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

/*
 * A probe on `line` itself would trap at every line of Python. So one on the file's start-up code, which runs at most
 * once, raises its semaphore.
 */
static int raise_semaphore(struct placement *placement, uint32_t site, const struct marker_site *companion)
{
	struct target_file *file = site_point(placement->sites, site)->file;

	if (binary_semaphore_page_is_shared(file->elf, companion))
		return add_semaphore_uprobe(placement->sites, site, companion);
	uint32_t host = hook_init(placement->sites, file, 0);

	if (host != NO_SITE)
		site_point(placement->sites, host)->marker = companion;
	return 0;
}

static int raise_companion(struct placement *placement, uint32_t site, const struct marker_site *marker)
{
	struct target_file *file = site_point(placement->sites, site)->file;
	const char *companion = marker_companion(marker->provider, marker->name);
	bool is_line = text_equals(marker->provider, "python") && text_equals(marker->name, "line");

	if ((!companion && !is_line) || !is_python_3_11(placement->sites->arena, file->elf))
		return 0;
	if (check_assertions(file->elf, marker))
		return -1;
	vec_each(other, binary_markers(file->elf)) {
		if (!companion || !other->semaphore_offset || !text_equals(other->provider, marker->provider) ||
		    !text_equals(other->name, companion))
			continue;
		if (raise_semaphore(placement, site, other))
			return -1;
		if (!placement->has_told_of_companion)
			log_line(
				"Also raising the semaphore of %s:%s, which %s needs; that slows every line of Python.",
				marker->provider, companion, marker->name);
		placement->has_told_of_companion = true;
		break;
	}
	return 0;
}

int raise_semaphores(struct placement *placement, uint32_t site)
{
	const struct point point = *site_point(placement->sites, site);

	if (!point.marker)
		return 0;
	if (point.marker->semaphore_offset && binary_semaphore_page_is_shared(point.file->elf, point.marker) &&
	    add_semaphore_uprobe(placement->sites, site, point.marker))
		return -1;
	return raise_companion(placement, site, point.marker);
}

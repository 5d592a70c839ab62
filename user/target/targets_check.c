/* Faults that would make a search of the targets' files give a wrong answer, and no error. */
#include "base/error.h"
#include "base/mapped_read.h"
#include "target/targets.h"

int targets_check_descriptors(void)
{
	if (descriptors_are_left(DESCRIPTORS_TO_OPEN_A_FILE))
		return 0;
	return fail_system_hint("raise the limit with ulimit -n",
				"too few file descriptors to read the target's files");
}

int targets_check_unchanged(const struct targets *targets)
{
	vec_each(file, &targets->opened) {
		const char *changed =
			binary_has_changed((*file)->elf) ? (*file)->elf->path : binary_changed_debug_file((*file)->elf);

		if (changed)
			return fail_system_hint("try again once it is complete", "%s changed while it was being read",
						changed);
	}
	if (mapped_reads_failed())
		return fail_system_hint(
			"try again; if it goes on, see dmesg for errors of the file system",
			"one of the target's files was truncated or became unreadable while it was being read");
	return 0;
}

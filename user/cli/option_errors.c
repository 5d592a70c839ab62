#include "cli/option_errors.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/match.h"
#include "base/text.h"

int fail_bad_option(int code, char *const *argv, const struct option *options)
{
	struct arena arena = { 0 };
	const char *word = argv[optind - 1];
	/* Within a group of letters, getopt has not moved on to the next word yet. */
	bool is_long = text_starts_with(word, "--") && (!optopt || code == ':' || strchr(word, '='));
	struct near_matches near = { .wanted = is_long ? arena_strndup(&arena, word, strcspn(word, "="))
						       : arena_printf(&arena, "-%c", optopt) };

	if (code == ':') {
		error_set(STATUS_BAD_INPUT, "%s needs a value", near.wanted);
	} else if (is_long && optopt) {
		error_set(STATUS_BAD_INPUT, "%s takes no value", near.wanted);
	} else {
		error_set(STATUS_BAD_INPUT, "unknown option %s", near.wanted);
		for (const struct option *option = options; is_long && option->name; option++)
			near_matches_offer(&near, arena_printf(&arena, "--%s", option->name));
	}
	error_hint("%sSee %s --help", near_matches_question(&near, &arena), program_invocation_short_name);
	arena_free(&arena);
	return -1;
}

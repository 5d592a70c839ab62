#include "probe/return_hazards.h"

#include "binary/elf/language.h"
#include "binary/elf/symbols.h"

static bool walks_stacks(struct binary *elf)
{
	/* A thread that exits or is cancelled is unwound, and would skip the clean-up handlers beyond the probe. */
	bool unwinds_threads = binary_imports(elf, "__gcc_personality_v0") &&
			       (binary_imports(elf, "pthread_exit") || binary_imports(elf, "pthread_cancel"));

	return binary_language(elf) != LANGUAGE_C || unwinds_threads || binary_imports(elf, "swapcontext");
}

/* An exception that a library throws through a C program would have to be caught by another library, so it is rare. */
static bool is_walked_through(const struct target_file *file, const file_list *others)
{
	vec_each(other, others) {
		/* glibc has clean-up handlers, but throws nothing. */
		if ((*other)->is_library && (!file->is_library || !binary_imports((*other)->elf, "__cxa_throw")))
			continue;
		if (walks_stacks((*other)->elf))
			return true;
	}
	return false;
}

/* These are all of libc's ways to get a handler, or code that we have not seen. */
static bool may_handle_signals(const file_list *files)
{
	static const char *const ways[] = {
		"sigaction",	 "__sigaction", "signal", "bsd_signal",	 "ssignal",	   "sysv_signal",
		"__sysv_signal", "sigset",	"sigvec", "sigaltstack", "pthread_cancel", "syscall",
		"dlopen",	 "dlmopen",	"dlsym",  "profil",	 "__monstartup",
	};

	vec_each(file, files)
		for (size_t i = 0; i < COUNT_OF(ways); i++)
			if (binary_imports((*file)->elf, ways[i]) || binary_is_go((*file)->elf))
				return true;
	return false;
}

static struct return_hazards find_hazards(struct finder *finder, const struct target_file *file)
{
	const struct request *request = finder->request;
	struct targets *targets = &finder->targets;
	const file_list *in_scope;
	file_list loaded = { 0 };
	bool scope_is_known = targets_in_scope(targets, &in_scope) == 0;

	/* Any program may come to load a library: one of the whole machine, or one that the target starts. */
	if (file->is_library)
		return (struct return_hazards){ .walks_stacks = walks_stacks(file->elf) ||
								!request_names_processes(request) ||
								request->is_exact || !file->is_in_scope ||
								!scope_is_known || is_walked_through(file, in_scope) };
	vec_push(finder->arena, &loaded, (struct target_file *)file);
	targets_libraries_of(targets, file, &loaded);
	/* A static program imports nothing, whatever it does. A running one may have had libraries preloaded. */
	return (struct return_hazards){ .walks_stacks = is_walked_through(file, &loaded),
					.is_never_interrupted = binary_interpreter(file->elf) &&
								!may_handle_signals(&loaded) &&
								!(file->is_in_scope && may_handle_signals(in_scope)) };
}

const struct return_hazards *return_hazards_of(struct hazard_cache *cache, struct finder *finder,
					       const struct target_file *file)
{
	void **known = hashmap_slot(&cache->by_file, &file, sizeof(void *));

	if (!*known) {
		struct return_hazards hazards = find_hazards(finder, file);

		*known = arena_copy(finder->arena, &hazards, sizeof(hazards));
	}
	return *known;
}

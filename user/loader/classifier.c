#include "loader/classifier.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

#define TRIAL_NAME "pk_try_classifier"
#define LOG_SIZE (16U << 20)
#define LOG_LINES_SHOWN 40
#define HEADER_NAME "classifier.h"

struct trial {
	const char *path;
	const struct relocated_classifier *classifier;
	const struct program_template *template;
	size_t start; /* of the classifier's code in it */
	int btf;
};

/* Gives 0 or -errno. */
static int verify(const struct trial *trial, char *log)
{
	const struct program_template *template = trial->template;
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_btf_fd = (uint32_t)trial->btf, .func_info = template->functions,
		    .func_info_cnt = template->function_count, .func_info_rec_size = template->function_size,
		    .log_level = log != NULL, .log_size = log ? LOG_SIZE : 0);

	options.log_buf = log;
	int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, TRIAL_NAME, PROGRAM_LICENSE, template->code,
				    template->length, &options);

	return program < 0 ? program : close(program);
}

/* The log has a line such as "12: (85) call ..." for each instruction on the path that failed. */
static bool read_instruction(const char *line, size_t *index)
{
	char *end;

	*index = strtoul(line, &end, 10);
	return end != line && text_starts_with(end, ": (");
}

static const struct classifier_line *line_of(const struct trial *trial, size_t index)
{
	const struct classifier_line *found = NULL;

	vec_each(line, &trial->classifier->lines)
		if (trial->start + line->first_instruction <= index && line->number)
			found = line;
	return found;
}

/* The last line on the path that is the user's. It skips our functions, and those inlined from our header. */
static const struct classifier_line *find_failed_line(const struct trial *trial, const string_list *log)
{
	for (size_t i = log->count, index; i-- > 0;) {
		const struct classifier_line *line =
			read_instruction(log->items[i], &index) ? line_of(trial, index) : NULL;

		if (line && !text_equals(line->file, HEADER_NAME))
			return line;
	}
	return NULL;
}

static bool is_complaint(const char *line)
{
	static const char *const others[] = { "processed ", "verification time", "stack depth", "Func#", "Validating",
					      "from ",	    "caller:",		 "callee:",	"frame", "func#" };

	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (text_starts_with(line, others[i]))
			return false;
	return *line && !strchr(" \t0123456789", *line);
}

/* The verifier's words follow the last instruction. */
static void hint_at_complaints(const string_list *log)
{
	size_t first = log->count, index, shown = 0;

	while (first && !read_instruction(log->items[first - 1], &index))
		first--;
	for (size_t i = first; i < log->count && shown < 2; i++) {
		if (!is_complaint(log->items[i]))
			continue;
		error_hint("%.200s", log->items[i]);
		shown++;
	}
}

static int explain_rejection(const struct trial *trial, char *text, struct arena *scratch)
{
	bool is_about_stack = strstr(text, "combined stack size") || strstr(text, "frames is too deep");
	bool is_unrelocated = strstr(text, "unknown#195896080");
	string_list log = { 0 };

	for (char *rest = text; rest;)
		vec_push(scratch, &log, strsep(&rest, "\n"));
	for (size_t i = log.count > LOG_LINES_SHOWN ? log.count - LOG_LINES_SHOWN : 0; i < log.count; i++)
		log_verbose("verifier: %s", log.items[i]);
	if (is_about_stack)
		return fail_input_hint(
			"keep large buffers in a map, and inline its functions",
			"%s needs more than the 256 bytes of stack, or the 4 nested calls, that it may have",
			trial->path);
	const struct classifier_line *line = find_failed_line(trial, &log);

	if (line) {
		error_set(STATUS_BAD_INPUT, "the kernel's verifier rejects %s at %s:%u", trial->path, line->file,
			  line->number);
		if (*line->text)
			error_hint("%s", line->text + strspn(line->text, " \t"));
	} else {
		error_set(STATUS_BAD_INPUT, "the kernel's verifier rejects %s", trial->path);
	}
	if (is_unrelocated)
		error_hint("this kernel lacks a type or a field that it uses");
	else
		hint_at_complaints(&log);
	return fail_hint(trial->classifier->lines.count ? "-v shows the end of the verifier's log"
							: "compile it with -g to see the source line");
}

static int try_classifier(const struct trial *trial)
{
	int cause = -verify(trial, NULL);

	if (!cause)
		return 0;
	if (cause == EMFILE || cause == EPERM || cause == ENOMEM)
		return fail_system_hint("--check shows what this kernel and user can do", "cannot load %s: %s",
					trial->path, strerror(cause));
	struct arena scratch = { 0 };
	char *log = xcalloc(1, LOG_SIZE);

	/* Linux 6.1 keeps the start of a log that does not fit, which does not say where the trouble is. */
	if (verify(trial, log) == -ENOSPC && !strstr(log, "\nprocessed ")) {
		error_set(STATUS_BAD_INPUT, "the kernel's verifier rejects %s, after too many steps", trial->path);
		error_hint("give each loop a small bound, or use bpf_loop()");
	} else {
		explain_rejection(trial, log, &scratch);
	}
	free(log);
	arena_free(&scratch);
	return -1;
}

int classifier_load(const struct plan *plan, const struct btf *btf, struct programs *programs,
		    struct classifier_maps *maps)
{
	struct relocated_classifier classifier = { 0 };

	if (!plan->classifier)
		return 0;
	if (classifier_relocate(plan->classifier, plan->request->btf_path, programs->arena, &classifier, maps))
		return -1;
	vec_each(template, &programs->templates) {
		size_t start = classifier_join(template, &classifier, btf, programs->arena);

		if (text_equals(template->name, TRIAL_NAME) &&
		    try_classifier(
			    &(struct trial){ plan->classifier->path, &classifier, template, start, programs->btf }))
			return -1;
	}
	return 0;
}

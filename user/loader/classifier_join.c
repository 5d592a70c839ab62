/*
 * Both sides are relocated already, so joining them only takes pointing calls at new places. libbpf's linker would also
 * merge the two objects' names and data. Then a classifier could reach our variables, and one that works today would
 * break in the release that first has a map of the same name as one of its own.
 *
 * The classifier is added after our code. Calls of pk_classify() go to it, and its calls of some helpers go to our
 * functions (bpf/stages/state/classifier.h). Then what nothing calls is dropped, as the verifier refuses such code.
 */
#include "loader/classifier_join.h"

#include <bpf/btf.h>
#include <string.h>

#include "base/text.h"

#define NOWHERE SIZE_MAX

/* What is known of each instruction. */
struct place {
	uint32_t function_type; /* in our BTF, if a function starts here; else 0 */
	bool is_kept;
	size_t new_index;
};

struct joined {
	struct bpf_insn *code;
	struct place *places;
	size_t length, classifier_start;
};

static const struct bpf_func_info *function_info(const struct program_template *template, size_t number)
{
	return (const void *)((const char *)template->functions + number * template->function_size);
}

static size_t start_of(const struct program_template *template, const struct btf *btf, const char *name)
{
	for (size_t i = 0; i < template->function_count; i++) {
		const struct bpf_func_info *info = function_info(template, i);

		if (text_equals(btf__name_by_offset(btf, btf__type_by_id(btf, info->type_id)->name_off), name))
			return info->insn_off;
	}
	return NOWHERE;
}

static size_t target_of(const struct joined *joined, size_t index)
{
	return index + (size_t)(int64_t)joined->code[index].imm + 1;
}

static void point_at(struct bpf_insn *step, size_t index, size_t target)
{
	step->imm = (int32_t)((int64_t)target - (int64_t)index - 1);
}

/* The function of ours that takes a helper's place, or NULL. */
static const char *stand_in_for(int32_t helper)
{
	switch (helper) {
	case BPF_FUNC_probe_read_user:
	case BPF_FUNC_copy_from_user:
		return "pk_read_for_classifier";
	case BPF_FUNC_probe_read_user_str:
		return "pk_read_string_for_classifier";
	case BPF_FUNC_loop:
		return "pk_loop_for_classifier";
	default:
		return NULL;
	}
}

static void redirect_calls(struct joined *joined, const struct program_template *template, const struct btf *btf)
{
	size_t stub = start_of(template, btf, "pk_classify");
	/*
	 * The kernel wants a type for each function, but checks a static one by its calls. So any static one's will do.
	 * The classifier itself is static too: as a global function's argument, the sample could hold no key for a map
	 * on Linux 6.1.
	 */
	uint32_t static_type = (uint32_t)btf__find_by_name_kind(btf, "pk_call_classifier", BTF_KIND_FUNC);

	joined->places[joined->classifier_start].function_type = static_type;
	for (size_t i = 0; i < joined->length; i++) {
		struct bpf_insn *step = &joined->code[i];

		if (i < joined->classifier_start) {
			if (refers_to_function(step) && target_of(joined, i) == stub)
				point_at(step, i, joined->classifier_start);
		} else if (refers_to_function(step)) {
			joined->places[target_of(joined, i)].function_type = static_type;
		} else if (is_helper_call(step) && stand_in_for(step->imm)) {
			step->src_reg = BPF_PSEUDO_CALL;
			point_at(step, i, start_of(template, btf, stand_in_for(step->imm)));
		}
	}
}

static void keep_what_is_called(struct joined *joined, struct arena *scratch)
{
	VEC(size_t) starts = { 0 };

	vec_push(scratch, &starts, 0);
	while (starts.count) {
		size_t start = starts.items[--starts.count];

		for (size_t i = start; i < joined->length && !joined->places[i].is_kept &&
				       (i == start || !joined->places[i].function_type);
		     i++) {
			joined->places[i].is_kept = true;
			if (refers_to_function(&joined->code[i]))
				vec_push(scratch, &starts, target_of(joined, i));
		}
	}
	for (size_t i = 0, kept = 0; i < joined->length; i++) {
		joined->places[i].new_index = kept;
		kept += joined->places[i].is_kept;
	}
}

/* For -v. The kernel wants a line at each function's start, in our BTF, so the classifier's all get our last. */
static void move_lines(struct program_template *template, const struct joined *joined, struct arena *arena)
{
	VEC(struct bpf_line_info) lines = { 0 };
	struct bpf_line_info line = { 0 };

	for (size_t i = 0; i < template->line_count; i++) {
		memcpy(&line, (const char *)template->lines + i * template->line_size, sizeof(line));
		const struct place *place = &joined->places[line.insn_off];

		line.insn_off = (uint32_t)place->new_index;
		if (place->is_kept)
			vec_push(arena, &lines, line);
	}
	for (size_t i = joined->classifier_start; i < joined->length; i++) {
		line.insn_off = (uint32_t)joined->places[i].new_index;
		if (joined->places[i].is_kept && joined->places[i].function_type)
			vec_push(arena, &lines, line);
	}
	template->lines = lines.items;
	template->line_count = (uint32_t)lines.count;
	template->line_size = sizeof(line);
}

static void move_code(struct program_template *template, const struct joined *joined, struct arena *arena)
{
	VEC(struct bpf_func_info) functions = { 0 };

	template->code = arena_array(arena, joined->length, sizeof(*template->code));
	for (size_t i = 0; i < joined->length; i++) {
		const struct place *place = &joined->places[i];
		struct bpf_insn *step = &template->code[place->new_index];

		if (!place->is_kept)
			continue;
		*step = joined->code[i];
		if (refers_to_function(step))
			point_at(step, place->new_index, joined->places[target_of(joined, i)].new_index);
		if (place->function_type)
			vec_push(arena, &functions,
				 (struct bpf_func_info){ (uint32_t)place->new_index, place->function_type });
		template->length = place->new_index + 1;
	}
	template->functions = functions.items;
	template->function_count = (uint32_t)functions.count;
	template->function_size = sizeof(*functions.items);
}

size_t classifier_join(struct program_template *template, const struct relocated_classifier *classifier,
		       const struct btf *btf, struct arena *arena)
{
	if (start_of(template, btf, "pk_classify") == NOWHERE)
		return 0;
	struct arena scratch = { 0 };
	size_t body = template->length, length = body + classifier->length;
	struct joined joined = { arena_array(&scratch, length, sizeof(*joined.code)),
				 arena_array(&scratch, length, sizeof(*joined.places)), length, template->length };

	memcpy(joined.code, template->code, template->length * sizeof(*joined.code));
	memcpy(joined.code + body, classifier->code, classifier->length * sizeof(*joined.code));
	for (size_t i = 0; i < template->function_count; i++)
		joined.places[function_info(template, i)->insn_off].function_type = function_info(template, i)->type_id;
	redirect_calls(&joined, template, btf);
	keep_what_is_called(&joined, &scratch);
	move_lines(template, &joined, arena);
	move_code(template, &joined, arena);
	body = joined.places[body].new_index;
	arena_free(&scratch);
	return body;
}

/*
 * libbpf wants to know each program's type and target before it loads the object, but we learn those by trying: fentry
 * may be refused, and needs a copy of the program for each function. So libbpf only relocates the code. Just before it
 * would load a program, we copy the code as a template and leave libbpf one that does nothing. Then we load the real
 * ones ourselves.
 */
#include "loader/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "blank.h"
#include "variants.h"

#define VERIFIER_LOG_SIZE (16U << 20)
#define VERIFIER_LOG_SHOWN 8192

static const struct kind_facts {
	const char *name;
	enum bpf_prog_type type;
	uint32_t attach_type, flags;
} facts[PROGRAM_KINDS] = {
	[PROGRAM_UPROBE] = { "pk_uprobe", BPF_PROG_TYPE_KPROBE, 0, BPF_F_SLEEPABLE },
	[PROGRAM_UPROBE_MULTI] = { "pk_uprobe", BPF_PROG_TYPE_KPROBE, ATTACH_UPROBE_MULTI, BPF_F_SLEEPABLE },
	[PROGRAM_KPROBE] = { "pk_kprobe", BPF_PROG_TYPE_KPROBE, 0, 0 },
	[PROGRAM_KPROBE_MULTI] = { "pk_kprobe_multi", BPF_PROG_TYPE_KPROBE, BPF_TRACE_KPROBE_MULTI, 0 },
	[PROGRAM_KPROBE_MISSES] = { "pk_misses", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_KPROBE_MULTI_MISSES] = { "pk_multi_misses", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_CALIBRATE] = { "pk_calibrate", BPF_PROG_TYPE_KPROBE, BPF_TRACE_KPROBE_MULTI, 0 },
	[PROGRAM_FENTRY] = { "pk_fentry", BPF_PROG_TYPE_TRACING, BPF_TRACE_FENTRY, 0 },
	[PROGRAM_FEXIT] = { "pk_fexit", BPF_PROG_TYPE_TRACING, BPF_TRACE_FEXIT, 0 },
	[PROGRAM_SYS_ENTER] = { "pk_sys_enter", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_SYS_EXIT] = { "pk_sys_exit", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_RAW_TRACEPOINT] = { "pk_tracepoint", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_TRACE_EVENT] = { "pk_tracepoint", BPF_PROG_TYPE_TRACEPOINT, 0, 0 },
	[PROGRAM_COUNT_SKIP] = { "pk_count_skip", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_SAMPLE] = { "pk_sample", BPF_PROG_TYPE_PERF_EVENT, 0, 0 },
	[PROGRAM_SWITCH] = { "pk_switch", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_WAKEUP] = { "pk_wakeup", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_LOOK] = { "pk_look", BPF_PROG_TYPE_TRACING, BPF_TRACE_ITER, BPF_F_SLEEPABLE },
	[PROGRAM_FLUSH_WAIT] = { "pk_flush_wait", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_FIND_SLEEPERS] = { "pk_find_sleepers", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_START_WAIT] = { "pk_start_wait", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_WATCHPOINT] = { "pk_watchpoint", BPF_PROG_TYPE_PERF_EVENT, 0, 0 },
	[PROGRAM_CHECK_CELLS] = { "pk_check_cells", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_SWEEP_SPAN] = { "pk_sweep_span", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_TRY_CLASSIFIER] = { "pk_try_classifier", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_IDENTIFY_FILE] = { "pk_identify_file", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_FORK] = { "pk_fork", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_EXEC] = { "pk_exec", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
	[PROGRAM_EXIT] = { "pk_exit", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, 0 },
};

static const struct bpf_insn empty_code[] = {
	{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0 },
	{ .code = BPF_JMP | BPF_EXIT },
};

/* Where keep_template() puts its copies. libbpf's hook has no argument that differs from one object to the next. */
static struct programs *receiver;

static bool may_sleep(const char *name)
{
	return text_starts_with(name, facts[PROGRAM_UPROBE].name);
}

static const char *template_name(const struct programs *programs, enum program_kind kind)
{
	bool is_uprobe = kind == PROGRAM_UPROBE || kind == PROGRAM_UPROBE_MULTI;
	bool is_tracepoint = kind == PROGRAM_RAW_TRACEPOINT || kind == PROGRAM_TRACE_EVENT;

	if (is_uprobe && pk_variant_suffices(PK_VARIANT_EVENTS, programs->settings))
		return "pk_uprobe_event";
	if (is_uprobe && pk_variant_suffices(PK_VARIANT_SPANS, programs->settings))
		return "pk_uprobe_span";
	if (is_tracepoint && pk_variant_suffices(PK_VARIANT_EVENTS, programs->settings))
		return "pk_tracepoint_event";
	return facts[kind].name;
}

/* A 64-bit constant takes two instructions. */
static struct bpf_insn *find_blank(const struct program_template *template)
{
	for (struct bpf_insn *step = template->code; step + 1 < template->code + template->length; step++)
		if (step->code == (BPF_LD | BPF_IMM | BPF_DW) && !step->src_reg &&
		    ((uint64_t)(uint32_t)step[1].imm << 32 | (uint32_t)step->imm) == PK_BLANK)
			return step;
	return NULL;
}

/* The verifier refuses a call that sleeps even where it would never run. */
static void make_page_faults_fail(struct program_template *template)
{
	for (struct bpf_insn *step = template->code; step < template->code + template->length; step++)
		if (step->code == (BPF_JMP | BPF_CALL) && !step->src_reg && step->imm == BPF_FUNC_copy_from_user)
			*step = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K,
						   .dst_reg = BPF_REG_0,
						   .imm = -EFAULT };
}

/* Until the load is over, libbpf 1.4 and 1.5 do not give a map's descriptor. So it is sought in the code; or -1. */
static int descriptor_of(const struct bpf_map *map, const struct program_template *template)
{
	for (const struct bpf_insn *step = template->code; step < template->code + template->length; step++) {
		struct bpf_map_info info = { 0 };

		if (step->code == (BPF_LD | BPF_IMM | BPF_DW) && step->src_reg == BPF_PSEUDO_MAP_VALUE &&
		    bpf_obj_get_info_by_fd(step->imm, &info, &(uint32_t){ sizeof(info) }) == 0 &&
		    text_equals(info.name, bpf_map__name(map)))
			return step->imm;
	}
	return -1;
}

static void copy_parts(struct program_template *template, struct arena *arena)
{
	template->code = arena_copy(arena, template->code, template->length * sizeof(struct bpf_insn));
	template->functions =
		arena_copy(arena, template->functions, (size_t) template->function_count * template->function_size);
	template->lines = arena_copy(arena, template->lines, (size_t) template->line_count * template->line_size);
}

static int keep_template(struct bpf_program *program, struct bpf_prog_load_opts *options,
			 long cookie __attribute__((unused)))
{
	struct program_template template = {
		.name = arena_strdup(receiver->arena, bpf_program__name(program)),
		.code = (struct bpf_insn *)bpf_program__insns(program),
		.length = bpf_program__insn_cnt(program),
		.functions = (void *)options->func_info,
		.lines = (void *)options->line_info,
		.function_count = options->func_info_cnt,
		.function_size = options->func_info_rec_size,
		.line_count = options->line_info_cnt,
		.line_size = options->line_info_rec_size,
	};
	struct constants constants = { .map = descriptor_of(receiver->read_only, &template) };
	struct arena scratch = { 0 };

	copy_parts(&template, &scratch);
	constants.bytes = bpf_map__initial_value(receiver->read_only, &constants.size);
	remove_dead_functions(&template, &constants);
	copy_parts(&template, receiver->arena);
	arena_free(&scratch);
	if (!may_sleep(template.name))
		make_page_faults_fail(&template);
	template.blank = find_blank(&template);
	vec_push(receiver->arena, &receiver->templates, template);
	receiver->btf = (int)options->prog_btf_fd;
	options->prog_btf_fd = options->func_info_cnt = options->line_info_cnt = 0;
	options->func_info = options->line_info = NULL;
	return bpf_program__set_insns(program, (struct bpf_insn *)empty_code, COUNT_OF(empty_code));
}

void programs_claim_section(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .prog_prepare_load_fn = keep_template);

	libbpf_register_prog_handler("template", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, &handler);
}

int programs_load_object(struct programs *programs, struct bpf_object_skeleton *skeleton, unsigned kinds)
{
	struct bpf_object *object = *skeleton->obj;
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) bpf_program__set_autoload(program, false);
	for (int kind = 0; kind < PROGRAM_KINDS; kind++)
		if (kinds >> kind & 1)
			bpf_program__set_autoload(
				bpf_object__find_program_by_name(object, template_name(programs, kind)), true);
	programs->read_only = bpf_object__find_map_by_name(object, ".rodata");
	receiver = programs;
	int result = bpf_object__load_skeleton(skeleton);

	receiver = NULL;
	bpf_object__for_each_program(program, object) bpf_program__unload(program);
	return result;
}

void programs_close(struct programs *programs)
{
	vec_each(program, &programs->loaded)
		close(*program);
}

static struct bpf_prog_load_opts options_for(enum program_kind kind, uint32_t btf_id)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = facts[kind].attach_type,
		    .prog_flags = facts[kind].flags, .attach_btf_id = btf_id);

	return options;
}

/* Loads it again. Line info puts the source in the log; a normal load goes without, as the kernel is slower with it. */
static void show_verifier_log(enum program_kind kind, const struct program_template *template,
			      struct bpf_prog_load_opts options)
{
	options.line_info = template->lines;
	options.line_info_cnt = template->line_count;
	options.line_info_rec_size = template->line_size;
	options.log_level = 1;
	options.log_size = VERIFIER_LOG_SIZE;
	options.log_buf = xcalloc(1, VERIFIER_LOG_SIZE);
	int program = bpf_prog_load(facts[kind].type, template->name, PROGRAM_LICENSE, template->code, template->length,
				    &options);
	size_t length = strlen(options.log_buf);

	fputs(options.log_buf + (length > VERIFIER_LOG_SHOWN ? length - VERIFIER_LOG_SHOWN : 0), stderr);
	free(options.log_buf);
	if (program >= 0)
		close(program);
}

int programs_load_for_function(struct programs *programs, enum program_kind kind, uint32_t btf_id, int module_btf)
{
	struct bpf_prog_load_opts options = options_for(kind, btf_id);

	vec_each(template, &programs->templates) {
		if (!text_equals(template->name, template_name(programs, kind)))
			continue;
		options.attach_btf_obj_fd = (uint32_t)module_btf;
		options.prog_btf_fd = (uint32_t)programs->btf;
		options.func_info = template->functions;
		options.func_info_cnt = template->function_count;
		options.func_info_rec_size = template->function_size;
		int program = bpf_prog_load(facts[kind].type, template->name, PROGRAM_LICENSE, template->code,
					    template->length, &options);

		if (program >= 0)
			vec_push(programs->arena, &programs->loaded, program);
		else if (log_is_verbose() && program != -EPERM)
			show_verifier_log(kind, template, options);
		return program;
	}
	return -ENOENT;
}

static int load_filled(struct programs *programs, enum program_kind kind, uint8_t source, uint64_t value)
{
	vec_each(template, &programs->templates) {
		if (!template->blank || !text_equals(template->name, template_name(programs, kind)))
			continue;
		template->blank[0].src_reg = source;
		template->blank[0].imm = (int32_t)value;
		template->blank[1].imm = (int32_t)(value >> 32);
		return programs_load_for_function(programs, kind, 0, 0);
	}
	return -ENOENT;
}

int programs_load_copy(struct programs *programs, enum program_kind kind, uint64_t value)
{
	return load_filled(programs, kind, 0, value);
}

int programs_load_with_variable(struct programs *programs, enum program_kind kind, uint32_t btf_id)
{
	return load_filled(programs, kind, BPF_PSEUDO_BTF_ID, btf_id);
}

int programs_get(struct programs *programs, enum program_kind kind)
{
	int program = programs->shared[kind] ?: programs_load_for_function(programs, kind, 0, 0);

	if (program >= 0) {
		programs->shared[kind] = program;
		return program;
	}
	error_set(STATUS_REFUSED, "the kernel refused the BPF program %s: %s", facts[kind].name, strerror(-program));
	if (program == -EMFILE)
		return fail_hint("raise the limit with ulimit -n");
	return fail_hint("--check shows what this kernel and user can do, and -v the kernel's reason");
}

int programs_run(struct programs *programs, enum program_kind kind, const uint64_t *arguments, size_t count)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = (uint32_t)(count * sizeof(*arguments)));
	int program = programs_get(programs, kind);

	if (program < 0)
		return -1;
	if (bpf_prog_test_run_opts(program, &run))
		return fail_system("cannot run the BPF program %s: %s", facts[kind].name, strerror(errno));
	return 0;
}

uint64_t program_misses(int program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	return bpf_obj_get_info_by_fd(program, &info, &size) ? 0 : info.recursion_misses;
}

uint64_t programs_recursion_misses(const struct programs *programs)
{
	uint64_t misses = 0;

	vec_each(program, &programs->loaded)
		misses += program_misses(*program);
	return misses;
}

int program_load_empty(enum program_kind kind, uint32_t btf_id)
{
	struct bpf_prog_load_opts options = options_for(kind, btf_id);

	return bpf_prog_load(facts[kind].type, "pk_try", PROGRAM_LICENSE, empty_code, COUNT_OF(empty_code), &options);
}

#include "symbolize/symbolizer.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "records.h"
#include "symbolize/address_space.h"
#include "symbolize/build_ids.h"
#include "symbolize/kernel_stack.h"
#include "symbolize/late_names.h"
#include "symbolize/python_stacks.h"
#include "symbolize/unwind.h"

/* Without the kernel's reports, how long what /proc said is believed. */
#define REREAD_NS NS_PER_SECOND

struct symbolizer {
	enum symbolizer_scope scope;
	bool is_for_profile;
	struct sideband *sideband;
	uint64_t polled_ns;
	struct modules modules;
	struct address_spaces spaces;
	struct build_ids build_ids;
	struct late_names late_names;
	struct kernel_symbols *kernel_symbols;
	struct stack stack;
	struct frame *frames;
	size_t frame_room;
	struct python_stacks python;
	struct native_stack native; /* of `stack` */
};

/* The user part of the stack that is being named. */
struct walk {
	struct symbolizer *symbolizer;
	struct address_space *space; /* NULL if the process is unknown */
	pid_t pid;
	uint64_t time_ns;
	bool needs_rules;
	bool jit_map_is_fresh;
};

static bool wants_process(void *context, pid_t pid)
{
	const struct symbolizer *symbolizer = context;

	return symbolizer->scope == SYMBOLIZE_ALL || address_spaces_follow(&symbolizer->spaces, pid);
}

static void receive_record(void *context, const struct sideband_record *record)
{
	struct symbolizer *symbolizer = context;

	if (symbolizer->scope == SYMBOLIZE_ALL && record->parent > 0)
		address_spaces_add(&symbolizer->spaces, record->parent);
	address_spaces_apply(&symbolizer->spaces, record);
}

struct symbolizer *symbolizer_new(enum symbolizer_scope scope)
{
	struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));

	symbolizer->scope = scope;
	symbolizer->spaces.modules = symbolizer->build_ids.modules = &symbolizer->modules;
	symbolizer->python.modules = &symbolizer->modules;
	symbolizer->frame_room = PROBEKIT_MAX_KERNEL_FRAMES + 1;
	symbolizer->frames = xcalloc(symbolizer->frame_room, sizeof(*symbolizer->frames));
	symbolizer->kernel_symbols = kernel_symbols_new();
	if (scope == SYMBOLIZE_PINNED)
		return symbolizer;
	symbolizer->sideband = sideband_open(&(struct sideband_listener){ wants_process, receive_record, symbolizer });
	if (!symbolizer->sideband)
		log_warning("%s; the stacks of short-lived processes may lack names", error_text());
	return symbolizer;
}

void symbolizer_serve_profile(struct symbolizer *symbolizer)
{
	symbolizer->is_for_profile = true;
}

void symbolizer_keep_places(struct symbolizer *symbolizer)
{
	symbolizer->modules.names.wants_places = true;
}

void symbolizer_keep_tables(struct symbolizer *symbolizer, struct kernel_tables *tables)
{
	symbolizer->spaces.tables = tables;
}

void symbolizer_follow_python(struct symbolizer *symbolizer, const struct python_maps *maps, bool declined)
{
	python_stacks_open(&symbolizer->python, maps, declined);
}

const struct stack *symbolizer_add_pinned_python(struct symbolizer *symbolizer, uint64_t stack_id)
{
	return symbolizer_add_python(symbolizer, python_stacks_linked_to(&symbolizer->python, stack_id));
}

const struct stack *symbolizer_add_python(struct symbolizer *symbolizer, uint64_t id)
{
	return python_stacks_merge(&symbolizer->python, &symbolizer->native, id);
}

struct table *symbolizer_name_late(struct symbolizer *symbolizer, struct table *table)
{
	return late_names_apply(&symbolizer->late_names, &symbolizer->modules.jit_hints, table);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	sideband_close(symbolizer->sideband);
	address_spaces_free(&symbolizer->spaces);
	late_names_free(&symbolizer->late_names);
	build_ids_free(&symbolizer->build_ids);
	python_stacks_free(&symbolizer->python);
	modules_free(&symbolizer->modules);
	free(symbolizer->frames);
	kernel_symbols_free(symbolizer->kernel_symbols);
	free(symbolizer);
}

int symbolizer_descriptor(const struct symbolizer *symbolizer)
{
	return symbolizer->sideband ? sideband_descriptor(symbolizer->sideband) : -1;
}

void symbolizer_poll(struct symbolizer *symbolizer)
{
	uint64_t now_ns = monotonic_ns(), last_ns = symbolizer->polled_ns, lost_since_ns;

	python_stacks_receive(&symbolizer->python);
	if (!symbolizer->sideband && now_ns - last_ns < REREAD_NS)
		return;
	symbolizer->polled_ns = now_ns;
	if (!symbolizer->sideband) {
		address_spaces_note_lost_records(&symbolizer->spaces, last_ns);
	} else if (!sideband_drain(symbolizer->sideband, &lost_since_ns)) {
		log_warning("processes started or loaded code faster than they could be followed; some stacks may be "
			    "misnamed or cut");
		address_spaces_note_lost_records(&symbolizer->spaces, lost_since_ns);
	}
}

void symbolizer_add_process(struct symbolizer *symbolizer, pid_t pid)
{
	symbolizer_poll(symbolizer);
	address_spaces_add(&symbolizer->spaces, pid);
}

void symbolizer_forget_before(struct symbolizer *symbolizer, uint64_t time_ns)
{
	address_spaces_forget_before(&symbolizer->spaces, time_ns);
}

void symbolizer_add_hint(struct symbolizer *symbolizer, const __u8 build_id[PROBEKIT_BUILD_ID_SIZE], const char *path)
{
	build_ids_add_hint(&symbolizer->build_ids, build_id, path);
}

static void begin_stack(struct symbolizer *symbolizer, const struct probekit_stack_head *head, size_t user_room)
{
	symbolizer->native = (struct native_stack){ .stack = &symbolizer->stack };
	symbolizer->stack = (struct stack){
		.frames = symbolizer->frames,
		.count = kernel_stack_name(symbolizer->kernel_symbols, head, symbolizer->is_for_profile,
					   symbolizer->frames),
		.is_cut = head->kernel_count >= PROBEKIT_MAX_KERNEL_FRAMES || head->user_count >= user_room,
	};
	if (!symbolizer->is_for_profile && kernel_stack_lacks_callers(symbolizer->frames, symbolizer->stack.count))
		symbolizer->stack.is_cut = true;
}

static struct frame *add_frame(struct symbolizer *symbolizer, const char *file, uint64_t offset)
{
	if (symbolizer->stack.count == symbolizer->frame_room) {
		symbolizer->frame_room *= 2;
		symbolizer->frames = xreallocarray(symbolizer->frames, symbolizer->frame_room, sizeof(struct frame));
		symbolizer->stack.frames = symbolizer->frames;
	}
	struct frame *frame = &symbolizer->frames[symbolizer->stack.count++];

	*frame = (struct frame){ .file = file, .offset = offset };
	return frame;
}

/* `step_back` is how far before the frame's own address the names were looked up. */
static void add_named_frames(struct symbolizer *symbolizer, struct module *module, const struct code_names *names,
			     unsigned step_back)
{
	size_t first = symbolizer->stack.count;
	enum frame_kind kind = names->frames[names->count - 1].kind;

	for (size_t i = 0; i < names->count; i++) {
		struct frame *frame = add_frame(symbolizer, NULL, 0);

		*frame = names->frames[i];
		frame->offset += step_back;
	}
	if (kind != FRAME_NATIVE)
		symbolizer->native.interpreter = module;
	if (kind == FRAME_EVALUATOR && (!first || symbolizer->frames[first - 1].is_kernel)) {
		symbolizer->native.starts_in_evaluator = true;
		symbolizer->native.first_frame_size = names->frame_size;
	}
}

/* A call may be a function's last instruction, so a return address is looked up by the byte before it. */
static const struct code_site *add_file_frame(struct symbolizer *symbolizer, struct module *module, uint64_t offset,
					      bool is_return, bool needs_rule)
{
	const struct code_site *site = module_code_at(&symbolizer->modules, module, offset - is_return, needs_rule);
	const struct code_site *named = site;

	/*
	 * A signal handler returns to the first byte of the signal trampoline, not to just after a call. libc starts
	 * that code's unwind rule a byte early, so the rule was found; but the name must come from the exact address.
	 */
	if (is_return && site->rule && site->rule->is_signal_frame)
		named = module_code_at(&symbolizer->modules, module, offset, false);
	if (named->names.count)
		add_named_frames(symbolizer, module, &named->names, is_return && named == site);
	else
		add_frame(symbolizer, module_path(module), offset)->place =
			code_place_in_lost_file(&symbolizer->modules.names, module_path(module), offset - is_return);
	return site;
}

static struct walk begin_walk(struct symbolizer *symbolizer, const struct probekit_stack_head *head, bool needs_rules)
{
	if (head->time_ns >= symbolizer->polled_ns)
		symbolizer_poll(symbolizer);
	struct address_space *space = address_space_at(&symbolizer->spaces, (pid_t)head->pid, head->time_ns);

	if (symbolizer->spaces.read_ns >= symbolizer->polled_ns) {
		symbolizer_poll(symbolizer);
		space = address_space_at(&symbolizer->spaces, (pid_t)head->pid, head->time_ns);
	}
	return (struct walk){ .symbolizer = symbolizer,
			      .space = space,
			      .pid = (pid_t)head->pid,
			      .time_ns = head->time_ns,
			      .needs_rules = needs_rules };
}

static const struct region *region_at(const struct walk *walk, uint64_t address, bool is_return)
{
	const struct region *exact = walk->space ? address_space_region(walk->space, address, walk->time_ns) : NULL;

	/* A return address goes by the byte before it, except for uretprobes' trampoline, which starts its region. */
	if (!walk->space || !is_return || (exact && (exact->kind == REGION_UPROBES || address > exact->start)))
		return exact;
	return address_space_region(walk->space, address - 1, walk->time_ns);
}

static void name_from_jit_map(struct walk *walk, uint64_t address, bool is_return)
{
	struct symbolizer *symbolizer = walk->symbolizer;
	struct frame *frame = &symbolizer->frames[symbolizer->stack.count - 1];
	struct jit_map *map = address_space_jit_map(walk->space);

	if (!walk->jit_map_is_fresh)
		jit_map_refresh(map);
	walk->jit_map_is_fresh = true;
	const struct jit_symbol *symbol = jit_map_find(map, address - is_return);
	if (symbol)
		*frame = (struct frame){ .function = modules_keep_name(&symbolizer->modules, symbol->name),
					 .file = JIT_FILE,
					 .offset = address - symbol->start };
	else if (symbolizer->is_for_profile && !frame->file)
		frame->file = late_names_expect(&symbolizer->late_names, walk->pid, map);
	else if (!symbolizer->is_for_profile && jit_map_is_missing(map))
		jit_hints_give(&symbolizer->modules.jit_hints, walk->pid);
}

/* Gives what is known of the code there, for unwinding; NULL if it cannot be unwound. */
static const struct code_site *add_user_frame(struct walk *walk, const struct region *region, uint64_t address,
					      bool is_return)
{
	static const struct code_site generated, generated_entry = { .is_entry = true };
	struct symbolizer *symbolizer = walk->symbolizer;

	if (!region) {
		add_frame(symbolizer, NULL, address);
		return NULL;
	}
	if (region->kind == REGION_UPROBES) {
		add_frame(symbolizer, "[uprobes]", address - region->start);
		return NULL;
	}
	if (region->kind == REGION_ANONYMOUS) {
		add_frame(symbolizer, NULL, address);
	} else {
		const struct code_site *site =
			add_file_frame(symbolizer, region->module, address - region->start + region->offset, is_return,
				       walk->needs_rules);
		/* Some compilers generate code into a memfd, so as to map it twice. */
		if (site->is_in_elf)
			return site;
	}
	name_from_jit_map(walk, address, is_return);
	return symbolizer->frames[symbolizer->stack.count - 1].offset ? &generated : &generated_entry;
}

/* The C library's own first frames have no frame pointer either, but nothing of interest is above them. */
static bool ends_in_start_up_code(const struct stack *stack)
{
	size_t inner = stack->count - 2;

	while (inner && stack->frames[inner].is_inlined)
		inner--;
	const char *last = stack->frames[stack->count - 1].function, *callee = stack->frames[inner].function;

	return text_equals(callee ?: "", "main") || text_equals(last ?: "", "start_thread") ||
	       text_starts_with(last ?: "", "__libc_start_");
}

/* Whether a walk by frame pointer ended at this return address only because the code there keeps none. */
static bool breaks_chain(struct walk *walk, uint64_t address)
{
	const struct region *region = region_at(walk, address, true);

	if (!region || region->kind == REGION_UPROBES || region->kind == REGION_ANONYMOUS)
		return false;
	const struct code_site *site = module_code_at(&walk->symbolizer->modules, region->module,
						      address - 1 - region->start + region->offset, true);

	return site->rule && !site->is_outermost && unwind_rule_lacks_frame_pointer(site->rule) &&
	       !ends_in_start_up_code(&walk->symbolizer->stack);
}

const struct stack *symbolizer_name(struct symbolizer *symbolizer, const struct probekit_stack_head *head,
				    const __u64 *user)
{
	begin_stack(symbolizer, head, PK_MAX_WALKED_FRAMES);
	if (!head->user_count)
		return &symbolizer->stack;
	struct walk walk = begin_walk(symbolizer, head, false);
	for (size_t i = 0; i < head->user_count && i < PK_MAX_WALKED_FRAMES; i++) {
		const struct region *region = region_at(&walk, user[i], i > 0);
		/* The kernel follows the frame pointer even through code that uses it for something else. */
		if (i > 0 && walk.space && !region) {
			symbolizer->stack.is_cut = true;
			break;
		}
		add_user_frame(&walk, region, user[i], i > 0);
		if (i > 0 && i + 1 == head->user_count && breaks_chain(&walk, user[i]))
			symbolizer->stack.is_cut = true;
	}
	return &symbolizer->stack;
}

const struct stack *symbolizer_name_unwound(struct symbolizer *symbolizer, const struct probekit_stack_head *head,
					    const __u64 *frames, size_t count)
{
	begin_stack(symbolizer, head, SIZE_MAX);
	if (!count)
		return &symbolizer->stack;
	struct walk walk = begin_walk(symbolizer, head, false);

	for (size_t i = 0; i < count; i++) {
		uint64_t address = PK_FRAME_ADDRESS(frames[i]);
		bool is_return = !(frames[i] & PK_FRAME_IS_EXACT);

		add_user_frame(&walk, region_at(&walk, address, is_return), address, is_return);
	}
	symbolizer->stack.is_cut |= !(frames[count - 1] & PK_FRAME_IS_OUTERMOST);
	return &symbolizer->stack;
}

static enum unwind_result step(struct unwinder *unwinder, const struct code_site *site, bool is_return)
{
	if (!site)
		return UNWIND_LOST;
	if (site->is_outermost)
		return UNWIND_OUTERMOST;
	if (site->rule)
		return unwind_by_rule(unwinder, site->rule);
	return site->is_entry && !is_return ? unwind_from_entry(unwinder) : unwind_by_frame_pointer(unwinder);
}

/* Whether it reached the outermost frame. */
static bool add_unwound_frames(struct walk *walk, struct unwinder *unwinder, bool has_returned)
{
	bool is_return = has_returned;

	for (size_t depth = 0; depth < PK_MAX_UNWOUND_FRAMES; depth++) {
		const struct region *region = region_at(walk, unwinder->pc, is_return);
		/* A trampoline that is still here is one whose true return address was not found. */
		if (depth > 0 && (!region || region->kind == REGION_UPROBES))
			return false;
		if (region && region->kind == REGION_FILE)
			kernel_tables_note_copy(walk->symbolizer->spaces.tables, region->module);
		const struct code_site *site = add_user_frame(walk, region, unwinder->pc, is_return);
		/* The call has ended, and an i386 callee may have popped its arguments. */
		if (depth == 0 && has_returned && site && site->rule)
			site = module_code_at(&walk->symbolizer->modules, region->module,
					      unwinder->pc - region->start + region->offset, true);
		enum unwind_result result = step(unwinder, site, is_return);
		if (result != UNWIND_STEPPED)
			return result == UNWIND_OUTERMOST;
		is_return = !(site->rule && site->rule->is_signal_frame);
	}
	return false;
}

const struct stack *symbolizer_unwind(struct symbolizer *symbolizer, const struct pk_snapshot *snapshot)
{
	uint64_t callee = snapshot->returned_from;
	struct unwinder unwinder;

	begin_stack(symbolizer, &snapshot->head, PK_MAX_UNWOUND_FRAMES);
	unwinder_start(&unwinder, snapshot);
	if (!unwinder.pc)
		return &symbolizer->stack;
	struct walk walk = begin_walk(symbolizer, &snapshot->head, true);
	if (callee)
		add_user_frame(&walk, region_at(&walk, callee, false), callee, false);
	if (!add_unwound_frames(&walk, &unwinder, callee != 0))
		symbolizer->stack.is_cut = true;
	return symbolizer_add_python(symbolizer, snapshot->python);
}

const struct stack *symbolizer_name_pinned(struct symbolizer *symbolizer, const struct probekit_stack *stack)
{
	const struct probekit_frame *end = stack->user + MIN(stack->head.user_count, PROBEKIT_MAX_FRAMES);
	const __u8 *unchecked = NULL; /* the build ID of a file whose frames were left by frame pointer */
	bool is_return = false;

	begin_stack(symbolizer, &stack->head, PROBEKIT_MAX_FRAMES);
	for (const struct probekit_frame *frame = stack->user; frame < end; frame++) {
		symbolizer->stack.is_cut |= frame->status == PROBEKIT_FRAME_CUT;
		if (frame->status == PROBEKIT_FRAME_NO_TABLE && frame + 1 < end)
			unchecked = frame[1].build_id;
		if (frame->status == PROBEKIT_FRAME_ADDRESS) {
			add_frame(symbolizer, NULL, frame->offset);
			is_return = true;
		}
		if (frame->status != PROBEKIT_FRAME_BUILD_ID)
			continue;
		/*
		 * The kernel's stack_map_get_build_id_offset() uses find_vma(), which for an unmapped address gives the
		 * next mapping above it. So a negative offset shows that this was no return address.
		 */
		if (is_return && (int64_t)frame->offset < 0) {
			symbolizer->stack.is_cut = true;
			break;
		}
		struct module *module = build_ids_find(&symbolizer->build_ids, frame->build_id, (pid_t)stack->head.pid);
		const struct unwind_rule *rule =
			add_file_frame(symbolizer, module, frame->offset, is_return, true)->rule;

		if (rule && unchecked && memcmp(unchecked, frame->build_id, PROBEKIT_BUILD_ID_SIZE) == 0 &&
		    (rule->is_outermost || unwind_rule_lacks_frame_pointer(rule))) {
			symbolizer->stack.is_cut |= !rule->is_outermost;
			break;
		}
		is_return = !(rule && rule->is_signal_frame);
	}
	return &symbolizer->stack;
}

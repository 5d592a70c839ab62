#include "state/tag.h"

#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/elf/symbols.h"
#include "binary/elf/variables_place.h"
#include "binary/go/runtime.h"
#include "state/address.h"
#include "state/goroutines.h"

#define OTEL_VARIABLE "otel_thread_ctx_v1"

static const struct symbol *find_otel_variable(struct target_file *file, struct arena *arena)
{
	symbol_list symbols = { 0 };

	binary_symbols_named(file->elf, OTEL_VARIABLE, arena, &symbols);
	vec_each(symbol, &symbols)
		if (symbol->kind == SYMBOL_THREAD_LOCAL)
			return symbol;
	return NULL;
}

static int add_otel_writer(struct state_context *context, struct target_file *file, const struct symbol *symbol)
{
	struct plan *plan = context->text.plan;
	unsigned pointer_size = binary_word_size(file->elf);
	struct argument variable = { OTEL_VARIABLE, type_integer(pointer_size, false),
				     .location = variable_in_tls_block(file->elf, symbol->address) };
	int64_t fetch = add_address_fetch(context, file, &variable);

	if (fetch < 0)
		return -1;
	plan->settings.state.otel[plan->settings.state.otel_count++] =
		(struct pk_otel_writer){ (uint32_t)fetch, plan->fetches.items[fetch].image, (uint16_t)pointer_size };
	return 0;
}

static int find_carriers(struct state_context *context, const char *key)
{
	const struct pk_state_settings *settings = &context->text.plan->settings.state;
	file_list searched = { 0 }, files = { 0 };
	bool can_have_tags = false;
	const char *list_option;

	if (targets_searched(&context->finder->targets, &searched))
		return -1;
	if (!searched.count)
		return fail_input_hint("say which with -p PID, -x FILE or -- COMMAND", "--tag %s names no program",
				       key);
	vec_each(file, &searched)
		file_list_add_once(context->finder->arena, &files, *file);
	vec_each(file, &files) {
		const struct symbol *symbol = find_otel_variable(*file, context->finder->arena);

		if (binary_is_go((*file)->elf) && add_go_runtime(context, *file))
			return fail_hint("--mark and --classifier do not depend on the runtime");
		if (symbol && add_otel_writer(context, *file, symbol))
			return -1;
		can_have_tags |= symbol || (binary_is_go((*file)->elf) && go_can_set_labels((*file)->elf));
	}
	const char *target = targets_describe(&context->finder->targets, &files, &list_option);

	if (!settings->go_count && !settings->otel_count)
		return fail_input_hint("if the program is started by a script, or a library is loaded later, name it "
				       "with -x",
				       "no tags in %s: it is not in Go, and has no " OTEL_VARIABLE, target);
	if (!can_have_tags)
		log_warning("nothing in %s sets pprof labels, so every tag is `none`", target);
	return 0;
}

static enum pk_tag_kind kind_of(const char *key)
{
	if (text_equals(key, "trace_id"))
		return PK_TAG_TRACE_ID;
	return text_equals(key, "span_id") ? PK_TAG_SPAN_ID : PK_TAG_ATTRIBUTE;
}

int plan_tag(struct state_context *context, const struct state_source *source)
{
	struct pk_settings *settings = &context->text.plan->settings;
	size_t length = strlen(source->name);

	if (!length || length >= PK_TAG_KEY_SIZE)
		return fail_input_hint("give a label's key, as in --tag tenant", "--tag takes a key of 1 to %d bytes",
				       PK_TAG_KEY_SIZE - 1);
	if (settings->state.tag_count == PK_MAX_TAGS)
		return fail_input_hint("run another trace for the rest", "at most %d tags can be in use", PK_MAX_TAGS);
	if (!settings->state.tag_count && find_carriers(context, source->name))
		return -1;
	struct pk_tag *tag = &settings->state.tags[settings->state.tag_count];

	*tag = (struct pk_tag){ .length = (uint32_t)length, .kind = kind_of(source->name) };
	memcpy(tag->key, source->name, length);
	add_part(&context->text, PK_PART_TAG, '/')->mark = (uint8_t)settings->state.tag_count++;
	settings->state.needs_otel_keys |= settings->state.otel_count && tag->kind == PK_TAG_ATTRIBUTE;
	settings->state.tag_length = (uint32_t)context->finder->request->string_length;
	settings->max_text = MAX(settings->max_text, settings->state.tag_length);
	settings->reads_text = true;
	context->text.size += settings->state.tag_length;
	return 0;
}

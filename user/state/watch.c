#include "state/watch.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/log.h"
#include "base/match.h"
#include "base/text.h"
#include "binary/elf/state_note.h"
#include "binary/elf/variables.h"
#include "probe/hook.h"
#include "value/access.h"

#define MAX_WATCHED_STRUCT_SIZE 64
#define MAX_FIELD_DEPTH 8

/* load_elf_binary() keeps these numbers in mm_struct. BPF compares them to tell that a process runs this file. */
static struct pk_image describe_image(const struct binary *elf)
{
	uint64_t code_start = UINT64_MAX, code_end = 0, data_end = 0;
	struct stat status = { 0 };

	vec_each(segment, &elf->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		data_end = MAX(data_end, segment->p_vaddr + segment->p_filesz);
		if (segment->p_flags & PF_X) {
			code_start = MIN(code_start, segment->p_vaddr);
			code_end = MAX(code_end, segment->p_vaddr + segment->p_filesz);
		}
	}
	fstat(elf->fd, &status);
	return (struct pk_image){ code_start, code_end - code_start, data_end - code_start, (uint64_t)status.st_size };
}

static int add_image(struct state_context *context, struct plan_file *file)
{
	struct plan *plan = context->text.plan;

	if (plan->images.count == PK_MAX_IMAGES)
		return fail_input("variables can be watched in at most %d files", PK_MAX_IMAGES);
	file->image = (uint32_t)plan->images.count;
	vec_push(context->finder->arena, &plan->images, describe_image(file->target->elf));
	uint32_t site =
		file->target->is_library ? hook_init(context->sites, file->target, PK_ROLE_IMAGE_LOADED) : NO_SITE;

	if (site != NO_SITE)
		site_numbered(context->sites, site)->image = (uint8_t)file->image;
	return 0;
}

static int base_on_file(struct state_context *context, struct target_file *target, struct pk_fetch *fetch)
{
	struct plan_file *file = sites_file(context->sites, target);

	if (file->image == NO_IMAGE && add_image(context, file))
		return -1;
	if (fetch->relative_to == PK_BASE_SITE)
		fetch->relative_to = PK_BASE_IMAGE;
	fetch->image = (uint8_t)file->image;
	fetch->flags |= PK_FETCH_IN_IMAGE;
	return 0;
}

static int add_watched_part(struct state_context *context, struct access *access, const struct value_spec *variable,
			    const char *field, bool is_first_field)
{
	bool has_cast = variable->cast.size || variable->cast.is_hex;
	struct column column;

	if (variable->is_string || (!has_cast && type_is_string(access->type))) {
		if (access_as_text(access, (uint32_t)context->finder->request->string_length, &column))
			return -1;
		context->text.size += access->fetch.flags & PK_FETCH_COUNTED
					      ? MIN(access->fetch.length, access->fetch.max_length)
					      : access->fetch.max_length;
	} else if (access_as_number(access, variable->cast, &column)) {
		return -1;
	}
	if (column.style == PROBEKIT_FLOAT || column.style == PROBEKIT_DOUBLE)
		return fail_input_hint("watch an integer, an enum or a string", "%s is a float", access->text);
	struct pk_part *part = add_part(&context->text, PK_PART_WATCH, is_first_field ? '/' : ',');

	part->is_hex = variable->cast.is_hex;
	part->fetch = (uint32_t)context->text.plan->fetches.count;
	vec_push(context->finder->arena, &context->text.plan->fetches, access->fetch);
	if (field)
		snprintf(part->field, sizeof(part->field), "%.*s=", (int)sizeof(part->field) - 2, field);
	context->text.size += (uint32_t)strlen(part->field);
	return field && !column.labels.count
		       ? 0
		       : add_labels(&context->text, part->label_set, &column.labels, &access->fetch);
}

static int add_fields(struct state_context *context, const struct access *whole, const char *prefix, size_t first_part,
		      int depth)
{
	static const struct value_spec plain = { 0 };
	member_list members = { 0 };

	type_list_members(whole->type, context->finder->arena, &members);
	vec_each(member, &members) {
		const char *name = arena_printf(context->finder->arena, "%s%s", prefix, member->name);
		struct access field = *whole;

		field.text = name;
		/* The compiler's pointer to a class's methods differs between processes, and would split a state. */
		if (text_starts_with(member->name, "_vptr"))
			continue;
		if (access_member(&field, member) || access_unwrap(&field, context->finder->arena))
			return -1;
		if (field.type->kind == TYPE_STRUCT && depth < MAX_FIELD_DEPTH) {
			if (add_fields(context, &field, arena_printf(context->finder->arena, "%s.", name), first_part,
				       depth + 1))
				return -1;
		} else if (add_watched_part(context, &field, &plain, name,
					    context->text.plan->parts.count == first_part)) {
			log_warning("a field is left out of the state: %.*s", first_line_length(error_text()),
				    error_text());
		}
	}
	return 0;
}

static int watch_struct(struct state_context *context, const struct access *access)
{
	struct plan *plan = context->text.plan;
	size_t first = plan->parts.count;

	if (access->type->size > MAX_WATCHED_STRUCT_SIZE)
		return fail_input_hint("watch one of its fields", "%s has %llu bytes, and a whole struct can have %d",
				       access->text, (unsigned long long)access->type->size, MAX_WATCHED_STRUCT_SIZE);
	if (add_fields(context, access, "", first, 0))
		return -1;
	if (plan->parts.count == first)
		return fail_input("%s has no field that can be a state", access->text);
	plan->parts.items[first].later_fields = (uint8_t)MIN(plan->parts.count - first - 1, UINT8_MAX);
	return 0;
}

int watch_found(struct state_context *context, struct target_file *file, const struct argument *root,
		const struct value_spec *variable, unsigned pointer_size)
{
	struct access access = access_begin(root, pointer_size, variable->text);

	if (root->location.kind == LOCATION_UNAVAILABLE)
		return fail_input("cannot watch %s: %s", variable->text, root->location.text);
	if ((file && base_on_file(context, file, &access.fetch)) ||
	    access_follow(&access, variable, context->finder->arena))
		return -1;
	if (!variable->cast.size && access_unwrap(&access, context->finder->arena))
		return -1;
	if (access.type->kind == TYPE_STRUCT && !variable->cast.size)
		return watch_struct(context, &access);
	return add_watched_part(context, &access, variable, NULL, true);
}

static int watch_address(struct state_context *context, const struct value_spec *variable, const file_list *files)
{
	static struct type untyped = { .kind = TYPE_OPAQUE, .name = "an address" };
	unsigned pointer_size = files->count ? binary_word_size(files->items[0]->elf) : sizeof(uint64_t);
	struct argument root = { .type = variable->steps.count ? type_integer(pointer_size, false) : &untyped,
				 .location = location_in_register(NO_REGISTER, NULL) };

	root.location.kind = LOCATION_MEMORY;
	root.location.offset = (int64_t)variable->address;
	return watch_found(context, NULL, &root, variable, pointer_size);
}

/* An annotation comes first, as it has its names even in a stripped file. */
static enum variable_search find_in_file(struct state_context *context, const struct target_file *file,
					 const char *name, struct argument *root)
{
	argument_list annotations = { 0 };

	if (binary_annotations(file->elf, context->finder->arena, &annotations))
		log_warning("%.*s", first_line_length(error_text()), error_text());
	vec_each(annotation, &annotations) {
		if (text_equals(annotation->name, name)) {
			*root = *annotation;
			return VARIABLE_TYPED;
		}
	}
	return binary_find_variable(file->elf, name, context->finder->arena, root);
}

int plan_watch(struct state_context *context, const struct state_source *source)
{
	const struct value_spec *variable = &source->variable;
	struct near_matches near = { .wanted = variable->name };
	const char *list_option, *name = variable->name;
	file_list files = { 0 };
	struct argument root;

	if (targets_searched(&context->finder->targets, &files))
		return -1;
	if (variable->source == VALUE_ADDRESS)
		return watch_address(context, variable, &files);
	if (!files.count)
		return fail_input_hint("say where it is with -p PID, -x FILE or -- COMMAND",
				       "--watch %s names no program", variable->text);
	if (variable->source_file)
		name = arena_printf(context->finder->arena, "%s:%s", variable->source_file, name);
	vec_each(file, &files) {
		enum variable_search found = find_in_file(context, *file, name, &root);

		if (found == VARIABLE_AMBIGUOUS)
			return -1;
		if (found != VARIABLE_NOT_FOUND)
			return watch_found(context, *file, &root, variable, binary_word_size((*file)->elf));
	}
	vec_each(file, &files)
		binary_offer_variables((*file)->elf, context->finder->arena, &near);
	error_set(STATUS_BAD_INPUT, "no variable %s in %s", name,
		  targets_describe(&context->finder->targets, &files, &list_option));
	return fail_hint("%sIf the file is stripped, install its debug symbols; if it is loaded later, name it with -x",
			 near_matches_question(&near, context->finder->arena));
}

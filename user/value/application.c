#include "value/application.h"

#include "base/error.h"
#include "base/text.h"

const struct application_value *application_value_at(const struct evaluation *evaluation, const char *name)
{
	const struct application_value *value = application_value(evaluation->scope.finder->request->application, name);

	return value && (value->marks.count || !evaluation->is_in_definition) ? value : NULL;
}

static void use_labels(struct arena *arena, const label_list *labels, struct access *access)
{
	if (!labels || !access_is_scalar(access) || (access->fetch.flags & PK_FETCH_TEXT))
		return;
	access->type = arena_copy(arena, access->type, sizeof(*access->type));
	access->type->kind = TYPE_ENUM;
	access->type->enumerators = *labels;
	access->type->is_assumed = access->is_number = false;
}

void name_argument(const struct evaluation *evaluation, struct access *access)
{
	const struct value_scope *scope = &evaluation->scope;

	use_labels(evaluation->arena,
		   application_labels(scope->finder->request->application, access->name, scope->point->name), access);
}

static int read_mark(const struct evaluation *evaluation, const struct application_value *value, struct access *access)
{
	const struct finder *finder = evaluation->scope.finder;
	size_t number = 0;

	while (number < PK_MAX_MARKS && finder->marked_values[number] != value)
		number++;
	if (number == PK_MAX_MARKS)
		return fail_input_hint("use it in --by, --print or -f",
				       "%s is kept from a probe, and cannot be read here", value->name);
	*access = (struct access){ .fetch = fetch_from(PK_FROM_MARK), .type = type_integer(sizeof(int64_t), true) };
	access->fetch.offset = (int64_t)number;
	access->fetch.pointer_size = (uint8_t)evaluation->pointer_size;
	if (value_is_text(&value->value)) {
		access->fetch.flags = PK_FETCH_TEXT;
		access->fetch.max_length = (uint32_t)finder->request->string_length;
	}
	return 0;
}

int evaluate_application_value(struct evaluation *evaluation, const struct application_value *value,
			       struct access *access)
{
	const struct application *application = evaluation->scope.finder->request->application;
	bool was_in_definition = evaluation->is_in_definition;

	evaluation->is_in_definition = true;
	int failed = value->marks.count ? read_mark(evaluation, value, access)
					: evaluation->evaluate_definition(evaluation, &value->value, access);

	evaluation->is_in_definition = was_in_definition;
	if (failed)
		return fail_hint("That is in the value %s of --app %s", value->name, application->path);
	use_labels(evaluation->arena, application_labels(application, value->name, NULL), access);
	return 0;
}

#include "state/address.h"

#include "base/error.h"
#include "value/access.h"
#include "value/variable.h"

int64_t add_address_fetch(struct state_context *context, struct target_file *file, const struct argument *variable)
{
	struct plan *plan = context->text.plan;
	struct pk_fetch fetch = access_begin(variable, binary_word_size(file->elf), variable->name).fetch;

	if (variable->location.kind != LOCATION_MEMORY)
		return fail_input("cannot find the address of %s: %s", variable->name, variable->location.text);
	if (variable_base_on_file(context->sites, file, &fetch))
		return -1;
	vec_push(context->finder->arena, &plan->fetches, fetch);
	return (int64_t)plan->fetches.count - 1;
}

int image_of(struct state_context *context, struct target_file *file)
{
	struct pk_fetch fetch = fetch_constant(0, false);

	return variable_base_on_file(context->sites, file, &fetch) ? -1 : fetch.image;
}

#include "state/goroutines.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/go/runtime.h"
#include "state/address.h"

#define STATE_ROLES (PK_ROLE_MARK | PK_ROLE_PHASE_START | PK_ROLE_PHASE_END)
#define SWITCH_ROLES (PK_ROLE_GATE_START | PK_ROLE_GATE_STOP)

int add_go_runtime(struct state_context *context, struct target_file *file)
{
	struct pk_settings *settings = &context->text.plan->settings;
	struct pk_go_runtime runtime;

	if (go_runtime_read(file->elf, &runtime))
		return -1;
	int image = image_of(context, file);

	if (image < 0)
		return -1;
	for (uint32_t i = 0; i < settings->state.go_count; i++)
		if (settings->state.go[i].image == image)
			return 0;
	runtime.image = (uint8_t)image;
	settings->state.go[settings->state.go_count++] = runtime;
	/* BPF then has the code that reads memory. */
	settings->uses_bases = true;
	return 0;
}

/*
 * A goroutine keeps its thread during a call of C or of the kernel, so --within such a function needs nothing. What any
 * other probe sets outlasts the call.
 */
static void list_go_files(struct state_context *context, file_list *files)
{
	const struct plan *plan = context->text.plan;
	uint32_t lasting_roles = STATE_ROLES | (plan->request->gate_reach == PK_GATE_THREAD ? SWITCH_ROLES : 0);
	const file_list *in_scope;
	bool is_set_elsewhere = false;

	for (uint32_t site = 0; site < plan->sites.count; site++) {
		struct target_file *file = site_point(context->sites, site)->file;
		uint32_t roles = plan->sites.items[site].roles;

		if (file && binary_is_go(file->elf) && (roles & (lasting_roles | PK_ROLE_WITHIN_ENTER)))
			file_list_add_once(context->finder->arena, files, file);
		else if (!file || file->is_library)
			is_set_elsewhere |= (roles & lasting_roles) != 0;
	}
	if (!is_set_elsewhere || !request_names_processes(plan->request) ||
	    targets_in_scope(&context->finder->targets, &in_scope))
		return;
	vec_each(file, in_scope)
		if (!(*file)->is_library && binary_is_go((*file)->elf))
			file_list_add_once(context->finder->arena, files, *file);
}

void follow_goroutines(struct state_context *context)
{
	file_list files = { 0 };

	list_go_files(context, &files);
	vec_each(file, &files) {
		if (add_go_runtime(context, *file) == 0)
			context->text.plan->settings.state.follows_goroutines = true;
		else
			log_warning("%.*s; so marks, phases and gates follow its threads, and can be wrong where a "
				    "goroutine blocks or is moved",
				    first_line_length(error_text()), error_text());
	}
}

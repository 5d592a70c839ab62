#include "planner/thread_pointer.h"

#include "probe/hook.h"

static bool needs_thread_pointer(const struct plan *plan)
{
	vec_each(fetch, &plan->fetches)
		if (fetch->base >= PK_BASE_THREAD)
			return true;
	return plan->settings.has_python;
}

void hold_for_thread_pointer(struct sites *sites, const struct targets *targets)
{
	if (!arch_native()->tls.is_pointer_saved_late || sites->plan->request->detaches ||
	    !needs_thread_pointer(sites->plan))
		return;
	vec_each(file, &targets->in_scope)
		if (!(*file)->is_library && hook_init(sites, *file, PK_ROLE_HOLD) != NO_SITE)
			sites->plan->settings.has_holds = true;
}

#include "probe/arguments.h"

#include "base/error.h"
#include "base/text.h"

const argument_list *point_arguments(struct finder *finder, struct point *point)
{
	if (!point->was_described)
		point->is_declared = !point->kind->declare_arguments || point->kind->declare_arguments(finder, point);
	point->was_described = true;
	return &point->arguments;
}

int fail_no_argument(const struct point *point, unsigned index)
{
	return fail_input("%s has no arg%u: it has %zu argument%s", point->name, index, point->arguments.count,
			  point->arguments.count == 1 ? "" : "s");
}

int point_argument(struct finder *finder, struct point *point, unsigned index, struct argument *argument)
{
	const argument_list *arguments = point_arguments(finder, point);

	if (index < arguments->count - point->local_count) {
		*argument = arguments->items[index];
		return 0;
	}
	return point->kind->undeclared_argument ? point->kind->undeclared_argument(point, index, argument)
						: fail_no_argument(point, index);
}

argument_list point_locals(struct finder *finder, const struct point *point)
{
	argument_list locals = { 0 };

	if (point->kind->declare_locals)
		point->kind->declare_locals(finder, point, &locals);
	return locals;
}

bool point_find_local(struct finder *finder, const struct point *point, const char *name, struct argument *found)
{
	argument_list locals = point_locals(finder, point);

	vec_each(local, &locals) {
		if (text_equals(local->name, name)) {
			*found = *local;
			return true;
		}
	}
	return false;
}

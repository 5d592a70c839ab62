#include "state/annotation.h"

#include "binary/elf/state_note.h"
#include "state/watch.h"

int plan_annotations(struct state_context *context)
{
	file_list files = { 0 };

	if (targets_searched(&context->finder->targets, &files))
		return -1;
	vec_each(file, &files) {
		argument_list annotations = { 0 };

		if (binary_annotations((*file)->elf, context->finder->arena, &annotations))
			return -1;
		vec_each(annotation, &annotations) {
			struct value_spec variable = { .text = annotation->name };

			if (watch_found(context, *file, annotation, &variable, binary_word_size((*file)->elf)))
				return -1;
		}
	}
	return 0;
}

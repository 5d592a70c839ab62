#include "symbolize/late_names.h"

#include <stdio.h>
#include <string.h>

/* Each outlives its process, and a whole machine's profile may meet any number. */
#define MAX_KEPT_MAPS 64

struct kept_map {
	char file[sizeof("[jit:-2147483648]")];
	pid_t pid;
	struct jit_map *map;
};

const char *late_names_expect(struct late_names *names, pid_t pid, struct jit_map *map)
{
	struct kept_map wanted = { .pid = pid, .map = map };
	size_t length = (size_t)snprintf(wanted.file, sizeof(wanted.file), "[jit:%d]", pid);
	struct kept_map *kept = hashmap_get(&names->by_file, wanted.file, length);

	if (!kept && names->by_file.count < MAX_KEPT_MAPS) {
		kept = *hashmap_slot(&names->by_file, wanted.file, length) =
			arena_copy(&names->arena, &wanted, sizeof(wanted));
		jit_map_share(map);
	}
	/* After an exec, the pid is another program's. */
	return kept && kept->map == map ? kept->file : NULL;
}

static const struct stack *name_stack(const struct late_names *names, const struct stack *stack, struct arena *arena)
{
	struct stack *named = arena_copy(arena, stack, sizeof(*stack));
	struct frame *frames = arena_copy(arena, stack->frames, stack->count * sizeof(*frames));

	for (size_t i = 0; i < stack->count; i++) {
		const char *file = frames[i].function ? NULL : frames[i].file;
		const struct kept_map *kept = file ? hashmap_get(&names->by_file, file, strlen(file)) : NULL;
		bool is_return = i > 0 && !frames[i - 1].is_kernel;
		const struct jit_symbol *symbol = kept ? jit_map_find(kept->map, frames[i].offset - is_return) : NULL;

		if (symbol)
			frames[i] = (struct frame){ .function = symbol->name,
						    .file = JIT_FILE,
						    .offset = frames[i].offset - symbol->start };
	}
	named->frames = frames;
	return named;
}

struct table *late_names_apply(struct late_names *names, struct jit_hints *hints, struct table *table)
{
	if (!names->by_file.count)
		return table;
	struct table *named = table_new(&table->shape);
	size_t key_count = table->shape.key_count;

	hashmap_each(entry, &names->by_file) {
		const struct kept_map *kept = entry->value;

		jit_map_refresh(kept->map);
		if (jit_map_is_missing(kept->map))
			jit_hints_give(hints, kept->pid);
	}
	vec_each(each, &table->rows) {
		struct arena scratch = { 0 };
		struct row row = **each;
		struct cell *keys = row.keys ? arena_copy(&scratch, row.keys, key_count * sizeof(*keys)) : NULL;

		for (size_t i = 0; keys && i < key_count; i++)
			if (keys[i].kind == CELL_STACK)
				keys[i].stack = name_stack(names, keys[i].stack, &scratch);
		row.keys = keys;
		table_add(named, &row);
		arena_free(&scratch);
	}
	table_free(table);
	return named;
}

void late_names_free(struct late_names *names)
{
	hashmap_each(entry, &names->by_file)
		jit_map_free(((struct kept_map *)entry->value)->map);
	hashmap_free(&names->by_file);
	arena_free(&names->arena);
}

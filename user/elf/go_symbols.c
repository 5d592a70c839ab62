#include "elf/go_symbols.h"

#include "elf/go_table.h"

void go_symbols_add(struct elf_file *file, symbol_list *symbols)
{
	vec_each(function, &go_table_of(file)->functions) {
		/* Under one name, a call through the wrapper would count twice. */
		const char *name =
			function->wrapped ? arena_printf(&file->arena, "%s.wrapper", function->name) : function->name;

		vec_push(&file->arena, symbols,
			 (struct symbol){ name, function->address, function->size, .kind = SYMBOL_FUNCTION });
	}
}

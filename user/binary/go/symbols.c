#include "binary/go/symbols.h"

#include "binary/go/table.h"

void go_symbols_add(struct binary *file, symbol_list *symbols)
{
	vec_each(function, &go_table_of(file)->functions) {
		/* Under one name, a call through the wrapper would count twice. */
		const char *name =
			function->wrapped ? arena_printf(&file->arena, "%s.wrapper", function->name) : function->name;

		vec_push(&file->arena, symbols,
			 (struct symbol){ name, function->address, function->size, .kind = SYMBOL_FUNCTION });
	}
}

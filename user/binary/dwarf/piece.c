#include "binary/dwarf/piece.h"

#include "base/text.h"

bool is_on_line(const struct position *position, const struct position *line)
{
	return position && position->line == line->line && position->file && line->file &&
	       (position->file == line->file || text_equals(position->file, line->file));
}

bool is_in_piece(const struct piece *piece, uint32_t node)
{
	const struct function_map *map = piece->map;
	const struct line_row *row = map->row_of[node];

	if (!piece->line)
		return instance_is_within(map, map->innermost[node], piece->instance);
	/* Go chooses the instruction that stands for a statement, and may run others of the line well before. */
	if (map->compiler == COMPILER_GO &&
	    (!row || !row->is_statement || row->address != map->graph.nodes.items[node].instruction.address ||
	     map->innermost[node] != piece->instance))
		return false;
	return is_on_line(function_map_position(map, node, piece->instance), piece->line);
}

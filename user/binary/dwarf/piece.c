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

	if (!piece->line)
		return instance_is_within(map, map->innermost[node], piece->instance);
	return is_on_line(function_map_position(map, node, piece->instance), piece->line);
}

#include "base/location.h"

struct location location_part(const struct location *whole, uint64_t offset, uint64_t size)
{
	for (size_t i = 0; i < whole->piece_count; i++) {
		const struct location_piece *piece = &whole->pieces[i];
		struct location part = piece->location;
		uint64_t skipped = offset - piece->offset;

		if (offset < piece->offset || skipped >= piece->size)
			continue;
		if (size > piece->size - skipped)
			break;
		if (part.kind == LOCATION_MEMORY)
			part.offset = (int64_t)((uint64_t)part.offset + skipped);
		else if (part.kind == LOCATION_COMPUTED && skipped + size > sizeof(uint64_t))
			break;
		else
			part.shift += skipped * 8;
		return part;
	}
	return location_unavailable(whole->text);
}

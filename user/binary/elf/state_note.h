/* The annotations that a program declares with <probekit/state.h>, whose comment gives the notes' format. */
#pragma once

#include "base/location.h"
#include "binary/elf/binary.h"

/* Appends each annotation, by name. Fails on a damaged note or an unknown version; a file with none is no error. */
int binary_annotations(struct binary *file, struct arena *arena, argument_list *annotations);

/* Notes that lie at `address` in the file. */
struct note_block {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
};

/* The same for these notes. One annotation's records may be spread over several blocks. */
int state_notes_parse(const struct binary *file, const struct note_block *blocks, size_t count, struct arena *arena,
		      argument_list *annotations);

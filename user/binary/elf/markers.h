/* The SDT markers that a file's .note.stapsdt section describes. */
#pragma once

#include "base/location.h"
#include "base/match.h"
#include "binary/elf/binary.h"

/* One place in the code. A marker has several if it was inlined, or is written more than once. */
struct marker_site {
	const char *provider, *name;
	const char *operands; /* as in the note: "-4@%edi 8@16(%rsp)" */
	uint64_t address, offset;
	uint64_t semaphore_address, semaphore_offset; /* both 0 without a semaphore */
};

typedef VEC(struct marker_site) marker_site_list;

/* By provider, name and address. Damaged notes give a warning. Loads no symbols. */
const marker_site_list *binary_markers(struct binary *file);
/* Appends the sites in the bytes of a note section, into which they point. False if any note was damaged. */
bool markers_parse(const struct binary *file, const uint8_t *notes, size_t size, struct arena *arena,
		   marker_site_list *sites);
/*
 * Whether an earlier writable segment maps the semaphore's page of the file too, as lld and mold arrange. The kernel
 * then raises the wrong copy, until the loader has made that one read-only: attach after binary_init_address().
 */
bool binary_semaphore_page_is_shared(const struct binary *file, const struct marker_site *site);
/* Offers each "provider:name". */
void binary_offer_markers(struct binary *file, struct arena *arena, struct near_matches *near);

/*
 * <sys/sdt.h> leaves a nop at each marker, and a note that holds three addresses (the nop's, that of the section
 * .stapsdt.base, and the semaphore's) and three strings (provider, name and operands). The note section is not
 * loaded, so neither prelinking nor the linker's removal of dead code keeps it true.
 */
#include "binary/elf/markers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/log.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3
#define NOTE_ALIGNMENT 4

struct marker_table {
	marker_site_list sites;
};

struct bytes {
	const uint8_t *next;
	size_t left;
};

struct sdt_note {
	uint64_t address, base, semaphore;
	const char *provider, *name, *operands;
};

static bool take(struct bytes *bytes, void *out, size_t size)
{
	if (bytes->left < size)
		return false;
	memcpy(out, bytes->next, size);
	bytes->next += size;
	bytes->left -= size;
	return true;
}

static bool take_padded(struct bytes *bytes, size_t size, struct bytes *part)
{
	if (bytes->left < size)
		return false;
	*part = (struct bytes){ bytes->next, size };
	size = MIN(roundup(size, NOTE_ALIGNMENT), bytes->left);
	bytes->next += size;
	bytes->left -= size;
	return true;
}

static bool take_string(struct bytes *bytes, const char **text)
{
	size_t size = strnlen((const char *)bytes->next, bytes->left) + 1;

	if (size > bytes->left)
		return false;
	*text = (const char *)bytes->next;
	bytes->next += size;
	bytes->left -= size;
	return true;
}

static bool read_note(struct bytes body, size_t word_size, struct sdt_note *note)
{
	*note = (struct sdt_note){ .operands = "" };
	return take(&body, &note->address, word_size) && take(&body, &note->base, word_size) &&
	       take(&body, &note->semaphore, word_size) && take_string(&body, &note->provider) &&
	       take_string(&body, &note->name) && *note->name && (!body.left || take_string(&body, &note->operands));
}

/* Prelinking moves the code but not the notes; .stapsdt.base moves with the code and so gives the shift. */
static uint64_t prelink_shift(const struct sdt_note *note, uint64_t section_base)
{
	return note->base && section_base ? section_base - note->base : 0;
}

static void place_semaphore(const struct binary *file, uint64_t address, struct marker_site *site)
{
	const GElf_Phdr *segment = binary_segment_at(file, address);

	if (segment && (segment->p_flags & PF_W) && address % sizeof(uint16_t) == 0 &&
	    binary_offset_of(file, address, &site->semaphore_offset))
		site->semaphore_address = address;
	else
		log_warning("%s:%s may never fire: its semaphore is not in the writable data of %s", site->provider,
			    site->name, file->path);
}

static bool place_site(const struct binary *file, const struct sdt_note *note, uint64_t section_base,
		       struct marker_site *site)
{
	uint64_t shift = prelink_shift(note, section_base);

	*site = (struct marker_site){ note->provider, note->name, note->operands, .address = note->address + shift };
	if (!note->address || !binary_is_code(file, site->address) ||
	    !binary_offset_of(file, site->address, &site->offset))
		return false;
	/* A breakpoint at a stale address could land inside an instruction. */
	if (!file->arch->instructions->is_nop(&file->code, site->address)) {
		log_warning("ignoring a site of %s:%s in %s: its note does not point at a nop", site->provider,
			    site->name, file->path);
		return false;
	}
	if (note->semaphore)
		place_semaphore(file, note->semaphore + shift, site);
	return true;
}

bool markers_parse(const struct binary *file, const uint8_t *notes, size_t size, struct arena *arena,
		   marker_site_list *sites)
{
	GElf_Shdr base;
	uint64_t section_base = binary_section_named(file, ".stapsdt.base", &base) ? base.sh_addr : 0;
	struct bytes rest = { notes, size }, owner, body;
	bool is_intact = true;

	while (rest.left) {
		GElf_Nhdr header;
		struct sdt_note note;
		struct marker_site site;

		if (!take(&rest, &header, sizeof(header)) || !take_padded(&rest, header.n_namesz, &owner) ||
		    !take_padded(&rest, header.n_descsz, &body))
			return false;
		if (header.n_type != NOTE_TYPE || owner.left != sizeof(NOTE_OWNER) ||
		    memcmp(owner.next, NOTE_OWNER, owner.left) != 0)
			continue;
		if (!read_note(body, binary_word_size(file), &note))
			is_intact = false;
		else if (place_site(file, &note, section_base, &site))
			vec_push(arena, sites, site);
	}
	return is_intact;
}

static int compare_sites(const void *left_item, const void *right_item)
{
	const struct marker_site *left = left_item, *right = right_item;
	int order = strcmp(left->provider, right->provider);

	if (!order)
		order = strcmp(left->name, right->name);
	return order ? order : (left->address > right->address) - (left->address < right->address);
}

/* Folding identical functions leaves two notes for one nop, which would count each hit twice. */
static void sort_without_repeats(marker_site_list *sites)
{
	size_t kept = 0;

	if (sites->count)
		qsort(sites->items, sites->count, sizeof(*sites->items), compare_sites);
	vec_each(site, sites)
		if (!kept || compare_sites(site, &sites->items[kept - 1]))
			sites->items[kept++] = *site;
	sites->count = kept;
}

const marker_site_list *binary_markers(struct binary *file)
{
	if (file->markers)
		return &file->markers->sites;
	file->markers = arena_new(&file->arena, struct marker_table);
	marker_site_list *sites = &file->markers->sites;
	GElf_Shdr header;
	Elf_Scn *section = binary_section_named(file, ".note.stapsdt", &header);

	if (!section || header.sh_type == SHT_NOBITS || !header.sh_size)
		return sites;
	const uint8_t *notes = (const uint8_t *)binary_copy(file, header.sh_offset, header.sh_size);

	if (!notes || !markers_parse(file, notes, header.sh_size, &file->arena, sites))
		log_warning("%s has damaged marker notes, so some markers may be missing", file->path);
	sort_without_repeats(sites);
	return sites;
}

bool binary_semaphore_page_is_shared(const struct binary *file, const struct marker_site *site)
{
	const GElf_Phdr *own = site->semaphore_address ? binary_segment_at(file, site->semaphore_address) : NULL;
	uint64_t page_size = getpagesize(), page = site->semaphore_offset / page_size;

	for (const GElf_Phdr *segment = file->segments.items; own && segment < own; segment++)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) && segment->p_filesz &&
		    segment->p_offset / page_size <= page &&
		    page <= (segment->p_offset + segment->p_filesz - 1) / page_size)
			return true;
	return false;
}

void binary_offer_markers(struct binary *file, struct arena *arena, struct near_matches *near)
{
	vec_each(site, binary_markers(file))
		near_matches_offer(near, arena_printf(arena, "%s:%s", site->provider, site->name));
}

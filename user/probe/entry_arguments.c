#include "probe/entry_arguments.h"

#include <sys/param.h>

#include "base/error.h"
#include "base/text.h"
#include "probe/arguments.h"
#include "saved_arguments.h"

/* These lie between the hit's own registers and the temporaries. A slot is as wide as the target's words. */
#define ENTRY_REGISTER(number) (PK_REGISTER_OPERANDS + (number))
#define ENTRY_STACK_SLOT(number) (2 * PK_REGISTER_OPERANDS + (number))
#define STACK_SLOTS (PK_TEMPORARY(0) - ENTRY_STACK_SLOT(0))

#define TOO_FAR "it is too far up the stack to be saved for the return"

static uint8_t entry_register(uint8_t number)
{
	return number == NO_REGISTER ? NO_REGISTER : (uint8_t)ENTRY_REGISTER(number);
}

static bool is_on_stack(const struct point *point, const struct location *location)
{
	return point->file && location->kind == LOCATION_MEMORY && location->index == NO_REGISTER &&
	       location->base == point->file->elf->arch->registers.sp;
}

/* Each saved word has the 8 bytes from its slot on. */
static struct location saved_from_stack(const struct point *point, int64_t offset, uint64_t size)
{
	int64_t slot_size = binary_word_size(point->file->elf), slot = offset / slot_size, skipped = offset % slot_size;

	if (offset < 0 || slot >= STACK_SLOTS || (uint64_t)skipped + size > sizeof(uint64_t))
		return location_unavailable(TOO_FAR);
	struct location saved = location_in_register((uint8_t)ENTRY_STACK_SLOT(slot), NULL);

	saved.shift = (uint8_t)(skipped * 8);
	return saved;
}

typedef VEC(struct location_piece) piece_list;

/* `offset` is that of the location's first byte within the whole argument. */
static void add_saved_pieces(const struct point *point, struct location location, uint64_t offset, uint64_t size,
			     struct arena *arena, piece_list *pieces)
{
	if (is_on_stack(point, &location)) {
		for (uint64_t done = 0; done < MIN(size, STACK_SLOTS * sizeof(uint64_t)); done += sizeof(uint64_t)) {
			struct location_piece piece = { .offset = offset + done,
							.size = MIN(size - done, sizeof(uint64_t)) };

			piece.location = saved_from_stack(point, location.offset + (int64_t)done, piece.size);
			vec_push(arena, pieces, piece);
		}
		return;
	}
	location.base = entry_register(location.base);
	location.index = entry_register(location.index);
	/* A file's load bias is worked out from the address of the hit, which at a return may be the caller's. */
	if (location.relative_to != BASE_NONE)
		location = location_unavailable("it can be read only at the entry");
	vec_push(arena, pieces, (struct location_piece){ offset, size, location });
}

const struct argument *argument_at(const struct point *point, const struct argument *argument, struct arena *arena)
{
	const struct location *whole = &argument->location;
	piece_list pieces = { 0 };

	if (!point->is_return)
		return argument;
	struct argument *saved = arena_copy(arena, argument, sizeof(*argument));

	for (const struct location_piece *piece = whole->pieces; piece && piece < whole->pieces + whole->piece_count;
	     piece++)
		add_saved_pieces(point, piece->location, piece->offset, piece->size, arena, &pieces);
	if (!whole->piece_count)
		add_saved_pieces(point, *whole, 0, argument->type->size ?: sizeof(uint64_t), arena, &pieces);
	if (!whole->piece_count && pieces.count == 1) {
		saved->location = pieces.items->location;
		return saved;
	}
	if (!whole->piece_count)
		saved->location = location_unavailable("it does not fit one word");
	saved->location.pieces = pieces.items;
	saved->location.piece_count = pieces.count;
	return saved;
}

bool value_reads_arguments(struct finder *finder, struct point *point, const struct value_spec *value)
{
	if (!value)
		return false;
	if (value->source == VALUE_NAMED && !value->is_only_variable)
		vec_each(argument, point_arguments(finder, point))
			if (argument->name && text_equals(argument->name, value->name))
				return true;
	for (size_t i = 0; i < MAX_OPERANDS; i++)
		if (value_reads_arguments(finder, point, value->operands[i]))
			return true;
	return value->source == VALUE_ARGUMENT;
}

/* What one site's entry has to save. */
struct saved_words {
	uint8_t operands[PK_MAX_SAVED_WORDS];
	uint32_t count;
};

/* Turns an operand that stands for a part of the entry into one for a saved word. False if there are too many. */
static bool number_operand(struct saved_words *words, uint8_t *operand)
{
	uint32_t number = 0;

	if (*operand < ENTRY_REGISTER(0) || *operand >= PK_TEMPORARY(0))
		return true;
	while (number < words->count && words->operands[number] != *operand)
		number++;
	if (number == PK_MAX_SAVED_WORDS)
		return false;
	words->operands[number] = *operand;
	words->count = MAX(words->count, number + 1);
	*operand = (uint8_t)PK_SAVED_WORD(number);
	return true;
}

static struct pk_fetch fetch_at_entry(const struct point *point, uint8_t operand)
{
	struct pk_fetch fetch = { .source = PK_FROM_LOCATION,
				  .base = operand - ENTRY_REGISTER(0),
				  .index = PK_NO_OPERAND,
				  .length_from = PK_NO_OPERAND,
				  .bits = 64 };

	if (operand >= ENTRY_STACK_SLOT(0)) {
		fetch.base = point->file->elf->arch->registers.sp;
		fetch.offset = (int64_t)(operand - ENTRY_STACK_SLOT(0)) * binary_word_size(point->file->elf);
		fetch.loads = 1;
		fetch.last_load_size = sizeof(uint64_t);
	}
	return fetch;
}

int save_entry_arguments(struct sites *sites, uint32_t site)
{
	struct point entry = *site_point(sites, site);
	struct saved_words words = { 0 };

	if (!entry.is_return)
		return 0;
	vec_each(index, &sites->drafts.items[site].fetches) {
		struct pk_fetch *fetch = &sites->plan->fetches.items[*index];

		if (!number_operand(&words, &fetch->base) || !number_operand(&words, &fetch->index) ||
		    !number_operand(&words, &fetch->length_from))
			return fail_input_hint("read fewer of them",
					       "at most %d words of the arguments of %s can be saved for its return",
					       PK_MAX_SAVED_WORDS, entry.name);
	}
	if (!words.count)
		return 0;
	entry.is_return = false;
	uint32_t saving = site_for(sites, &entry, PK_ROLE_SAVE_ARGUMENTS, PK_ROLE_SAVE_ARGUMENTS);
	struct pk_site *at_entry = site_numbered(sites, saving), *at_return = site_numbered(sites, site);

	at_entry->saving_site = saving;
	at_entry->saved = (struct pk_fetches){ (uint32_t)sites->plan->fetches.count, words.count };
	at_entry->flags |= at_return->flags & PK_SITE_ENDS_ANYWHERE;
	at_return->saving_site = saving;
	at_return->flags |= PK_SITE_RESTORES_ARGUMENTS;
	for (uint32_t i = 0; i < words.count; i++)
		site_add_fetch(sites, saving, fetch_at_entry(&entry, words.operands[i]));
	return 0;
}

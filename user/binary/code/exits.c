#include "binary/code/exits.h"

#include <inttypes.h>
#include <stdlib.h>

#include "binary/code/body.h"
#include "binary/code/decode.h"
#include "binary/code/frame.h"
#include "binary/code/plt.h"
#include "binary/code/ranges.h"
#include "binary/code/switch.h"
#include "binary/elf/symbols.h"

#define MAX_BODIES 512
#define MAX_PADDING 64

struct piece {
	struct body body;
	bool is_shared; /* other functions' calls pass through it too */
};

struct search {
	struct binary *file;
	uint64_t entry;
	struct arena *arena, scratch;
	struct exits *exits;
	VEC(struct piece *) pieces;
};

static void set_reason(struct search *search, const char *what, uint64_t address)
{
	search->exits->reason = arena_printf(search->arena, "%s at 0x%" PRIx64, what, address);
	search->exits->is_complete = false;
}

static void give_up(struct search *search, const char *what, uint64_t address)
{
	if (search->exits->lacks_only_slots)
		set_reason(search, what, address);
	search->exits->lacks_only_slots = false;
}

static void add_slot(struct search *search, uint64_t slot, const char *what, uint64_t address)
{
	if (!slot) {
		give_up(search, what, address);
		return;
	}
	if (search->exits->is_complete)
		set_reason(search, what, address);
	vec_push(search->arena, &search->exits->slots, slot);
}

static const struct body *known_body(const struct search *search, uint64_t address)
{
	vec_each(piece, &search->pieces)
		if (body_holds(&(*piece)->body, address))
			return &(*piece)->body;
	return NULL;
}

static bool is_padding(struct binary *file, uint64_t address, struct instruction *instruction)
{
	return code_decode(file, address, instruction) && instruction->is_padding;
}

static void follow(struct search *search, uint64_t target, bool from_shared);

static const struct body *add_body(struct search *search, uint64_t address, bool from_shared)
{
	struct piece *piece = arena_new(&search->scratch, struct piece);
	struct body *body = &piece->body;
	struct instruction padding;

	if (search->pieces.count == MAX_BODIES) {
		give_up(search, "it has too long a chain of tail calls", address);
	} else if (search->pieces.count && code_in_plt(search->file, address)) {
		add_slot(search, plt_stub_slot(search->file, address), "it ends in a tail call through the PLT",
			 address);
	} else if (!body_at(search->file, address, &search->scratch, body) &&
		   !body_without_size(search->file, address, &search->scratch, body)) {
		uint64_t next = address;

		while (search->pieces.count && next - address < MAX_PADDING && is_padding(search->file, next, &padding))
			next += padding.size;
		if (next != address && next - address < MAX_PADDING)
			follow(search, next, true);
		else
			give_up(search, "no symbol or .eh_frame record gives the bounds of the code", address);
	} else if (!body->is_sound) {
		give_up(search, "there are data or unknown instructions in the code", body->start);
	} else {
		piece->is_shared = search->pieces.count ? from_shared || !body_is_cold_part(search->file, body)
							: address != body->start;
		vec_push(&search->scratch, &search->pieces, piece);
		return body;
	}
	return NULL;
}

static void follow(struct search *search, uint64_t target, bool from_shared)
{
	const struct body *body = known_body(search, target) ?: add_body(search, target, from_shared);

	if (body && !body_can_jump_to(search->file, body, target))
		give_up(search, "it jumps into an instruction", target);
}

/* gcc sends a path that it knows is never taken to the function's end, where there may be only padding. */
static bool is_never_taken(struct binary *file, const struct body *body, const struct instruction *jump)
{
	struct code_range next;

	return jump->target == body->end && code_frame_is_up(file, jump->address) &&
	       !code_range_at(file, jump->target, &next) && !binary_function_at(file, jump->target);
}

/* A jump table can lead to any part of the function. */
static void follow_parts(struct search *search, const struct piece *piece)
{
	const struct body *part = &piece->body;

	for (size_t i = 0; part && i < MAX_BODIES; i++) {
		uint64_t next = body_possible_cold_part(search->file, part);

		if (!next)
			return;
		follow(search, next, piece->is_shared);
		part = known_body(search, next);
	}
}

static void visit_indirect_jump(struct search *search, const struct piece *piece, const struct instruction *jump)
{
	if (body_jump_is_local(search->file, &piece->body, jump))
		follow_parts(search, piece);
	else
		add_slot(search, plt_jump_slot(search->file, jump), "it may end in an indirect tail call",
			 jump->address);
}

static void visit_instruction(struct search *search, const struct piece *piece, const struct instruction *instruction)
{
	const struct body *body = &piece->body;

	switch (instruction->flow) {
	case FLOW_RETURN:
		vec_push(search->arena, &search->exits->returns, instruction->address);
		if (piece->is_shared && !search->exits->has_shared_returns)
			search->exits->first_callee = body->start;
		search->exits->has_shared_returns |= piece->is_shared;
		break;
	case FLOW_CALL:
		search->exits->is_leaf = false;
		/*
		 * A retpoline calls into itself, and then its return is a jump. A call of the very next instruction is
		 * harmless: that is how i386 code learns its own address.
		 */
		if (body_holds(body, instruction->target) && instruction->target != body->start &&
		    instruction->target != instruction->address + instruction->size)
			give_up(search, "it uses a return as a jump, after the call", instruction->address);
		break;
	case FLOW_BRANCH:
	case FLOW_JUMP:
		if (instruction->target == search->entry)
			*(piece->is_shared ? &search->exits->is_called_back : &search->exits->loops_to_entry) = true;
		if (!body_holds(body, instruction->target) && !is_never_taken(search->file, body, instruction))
			follow(search, instruction->target, piece->is_shared);
		break;
	case FLOW_INDIRECT_JUMP:
		visit_indirect_jump(search, piece, instruction);
		break;
	default:
		break;
	}
}

static void visit_piece(struct search *search, const struct piece *piece)
{
	const struct instruction *last = NULL;

	search->exits->is_leaf &= !piece->is_shared;
	vec_each(instruction, &piece->body.instructions) {
		visit_instruction(search, piece, instruction);
		if (!instruction->is_padding)
			last = instruction;
	}
	/* Assembly may run on into the next function. A call at the very end is one that does not return. */
	if ((!last || last->flow == FLOW_NEXT || last->flow == FLOW_BRANCH) &&
	    search->file->arch->instructions->may_fall_through)
		follow(search, piece->body.end, true);
}

static int compare_addresses(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

/* Symbols may overlap, so a return can be found twice. */
static void sort_returns(struct exits *exits)
{
	size_t kept = 0;

	if (exits->returns.count)
		qsort(exits->returns.items, exits->returns.count, sizeof(uint64_t), compare_addresses);
	vec_each(address, &exits->returns)
		if (!kept || exits->returns.items[kept - 1] != *address)
			exits->returns.items[kept++] = *address;
	exits->returns.count = kept;
}

void code_find_exits(struct binary *file, uint64_t entry, struct arena *arena, struct exits *exits)
{
	struct search search = { .file = file, .entry = entry, .arena = arena, .exits = exits };

	*exits = (struct exits){ .is_complete = true, .is_leaf = true, .lacks_only_slots = true };
	follow(&search, entry, false);
	for (size_t i = 0; i < search.pieces.count; i++)
		visit_piece(&search, search.pieces.items[i]);
	exits->is_leaf &= exits->is_complete;
	sort_returns(exits);
	arena_free(&search.scratch);
}

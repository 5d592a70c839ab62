#include <inttypes.h>
#include <stdlib.h>

#include "elf/code.h"
#include "elf/code_body.h"
#include "elf/code_ranges.h"

/* The function, its cold part, and all that they reach by tail calls. */
#define MAX_BODIES 32

struct search {
	struct elf_file *file;
	struct arena *arena, scratch;
	struct exits *exits;
	struct body bodies[MAX_BODIES];
	bool is_shared[MAX_BODIES];
	size_t count;
};

static void give_up(struct search *search, const char *what, uint64_t address)
{
	if (search->exits->is_complete)
		search->exits->reason = arena_printf(search->arena, "%s at 0x%" PRIx64, what, address);
	search->exits->is_complete = false;
}

static const struct body *known_body(const struct search *search, uint64_t address)
{
	for (size_t i = 0; i < search->count; i++)
		if (body_holds(&search->bodies[i], address))
			return &search->bodies[i];
	return NULL;
}

static const struct body *add_body(struct search *search, uint64_t address, bool from_shared)
{
	struct body *body = &search->bodies[search->count];

	if (search->count == MAX_BODIES) {
		give_up(search, "it has too long a chain of tail calls", address);
	} else if (search->count && code_in_plt(search->file, address)) {
		give_up(search, "it ends in a tail call through the PLT", address);
	} else if (!body_at(search->file, address, &search->scratch, body)) {
		give_up(search, "no symbol or .eh_frame record gives the bounds of the code", address);
	} else if (!body->is_sound) {
		give_up(search, "there are data or unknown instructions in the code", body->start);
	} else {
		search->is_shared[search->count] =
			search->count ? from_shared || !body_is_cold_part(search->file, body) : address != body->start;
		search->count++;
		return body;
	}
	return NULL;
}

static void follow(struct search *search, uint64_t target, bool from_shared)
{
	const struct body *body = known_body(search, target);

	if (!body)
		body = add_body(search, target, from_shared);
	if (body && body_instruction_at(body, target)->address != target)
		give_up(search, "it jumps into an instruction", target);
}

static void visit_instruction(struct search *search, const struct body *body, const struct instruction *instruction,
			      bool is_shared)
{
	switch (instruction->flow) {
	case FLOW_RETURN:
		vec_push(search->arena, &search->exits->returns, instruction->address);
		search->exits->has_shared_returns |= is_shared;
		break;
	case FLOW_CALL:
		search->exits->is_leaf = false;
		/* A retpoline calls into itself, and then its return is a jump. i386 calls the next instruction for its
		 * address. */
		if (body_holds(body, instruction->target) && instruction->target != body->start &&
		    instruction->target != instruction->address + instruction->size)
			give_up(search, "it uses a return as a jump, after the call", instruction->address);
		break;
	case FLOW_BRANCH:
	case FLOW_JUMP:
		follow(search, instruction->target, is_shared);
		break;
	case FLOW_INDIRECT_JUMP:
		if (!body_jump_is_local(search->file, body, instruction)) {
			give_up(search, "it may end in an indirect tail call", instruction->address);
			break;
		}
		uint64_t cold_part = body_possible_cold_part(search->file, body);

		if (cold_part)
			follow(search, cold_part, is_shared);
		break;
	default:
		break;
	}
}

static void visit_body(struct search *search, const struct body *body, bool is_shared)
{
	enum flow last = FLOW_NEXT;

	search->exits->is_leaf &= !is_shared;
	vec_each(instruction, &body->instructions) {
		visit_instruction(search, body, instruction, is_shared);
		if (!instruction->is_padding)
			last = instruction->flow;
	}
	/* Assembly may run on into the next function. A call at the very end is one that does not return. */
	if ((last == FLOW_NEXT || last == FLOW_BRANCH) && search->file->machine != MACHINE_ARM64)
		follow(search, body->end, true);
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

void code_find_exits(struct elf_file *file, uint64_t entry, struct arena *arena, struct exits *exits)
{
	struct search search = { .file = file, .arena = arena, .exits = exits };

	*exits = (struct exits){ .is_complete = true, .is_leaf = true };
	follow(&search, entry, false);
	for (size_t i = 0; i < search.count; i++)
		visit_body(&search, &search.bodies[i], search.is_shared[i]);
	exits->is_leaf &= exits->is_complete;
	sort_returns(exits);
	arena_free(&search.scratch);
}

/* Fetches and the filter. */
#include <ctype.h>

#include "plan_dump.h"
#include "saved_arguments.h"

#define X86_REGISTERS "r15 r14 r13 r12 bp bx r11 r10 r9 r8 ax cx dx si di orig_ax ip cs flags sp"
#define KERNEL_REGISTERS "arg0 arg1 arg2 arg3 arg4 arg5 arg6 arg7 arg8 arg9 arg10 arg11 result"

static void dump_got_slot(FILE *out, const struct binary *file, uint64_t address)
{
	GElf_Shdr got;
	bool is_in_got = file && binary_section_named(file, ".got", &got) && address - got.sh_addr < got.sh_size;

	fputs(is_in_got ? " by a GOT slot" : " by a word outside the GOT", out);
}

static void dump_operand(FILE *out, const char *registers, uint8_t operand)
{
	if (operand >= PK_TEMPORARY(0))
		fprintf(out, " step %d", operand - PK_TEMPORARY(0));
	else if (operand >= PK_SAVED_WORD(0))
		fprintf(out, " saved word %d", operand - PK_SAVED_WORD(0));
	else
		dump_choice(out, registers, operand);
}

static void dump_sum(FILE *out, const struct plan *plan, const struct pk_fetch *fetch, struct binary *file)
{
	const char *registers = file ? X86_REGISTERS : KERNEL_REGISTERS;
	struct binary *home = fetch->flags & PK_FETCH_IN_IMAGE ? dump_image_file(plan, fetch->image) : file;
	bool is_in_file = home && (fetch->relative_to == PK_BASE_SITE || fetch->relative_to == PK_BASE_IMAGE);

	if (fetch->relative_to != PK_BASE_NONE)
		dump_choice(out, "none site's image's thread-pointer thread-local module's-thread-local descriptor's",
			    fetch->relative_to);
	if (fetch->got_address)
		dump_got_slot(out, home, fetch->got_address);
	if (is_in_file)
		dump_data_place(out, home, (uint64_t)fetch->offset);
	if (fetch->base != NO_REGISTER)
		dump_operand(out, registers, fetch->base);
	if (fetch->index != NO_REGISTER) {
		fprintf(out, " + %u *", fetch->scale);
		dump_operand(out, registers, fetch->index);
	}
	if (!is_in_file && (fetch->offset || (fetch->base == NO_REGISTER && !fetch->relative_to)))
		fprintf(out, " %+lld", fetch->offset);
}

void dump_fetch(FILE *out, const struct plan *plan, const struct pk_fetch *fetch, struct binary *file)
{
	for (unsigned i = 0; i < fetch->step_count; i++) {
		fprintf(out, " [step %u =", i);
		dump_fetch(out, plan, &plan->fetches.items[fetch->first_step + i], file);
		fputc(']', out);
	}
	if (fetch->source == PK_FROM_OPERATION)
		dump_choice(out, "+ - * / % & | ^ << >> differs if-below swap-bytes shorter", fetch->operation);
	else if (fetch->source != PK_FROM_LOCATION)
		dump_choice(out, "nowhere location pid tid cpu uid comm duration weight operation slot", fetch->source);
	if (fetch->source == PK_FROM_LOCATION || fetch->source >= PK_FROM_OPERATION)
		dump_sum(out, plan, fetch, file);
	for (unsigned i = 0; i < fetch->loads; i++) {
		fprintf(out, ", load %u", i + 1 == fetch->loads ? fetch->last_load_size : fetch->pointer_size);
		if (fetch->hops[i])
			fprintf(out, " and add %d", fetch->hops[i]);
	}
	if (fetch->bits != 64 || fetch->shift)
		fprintf(out, ", %u bits", fetch->bits);
	if (fetch->shift)
		fprintf(out, " from bit %u", fetch->shift);
	if (fetch->flags)
		fputc(',', out);
	dump_bits(out, "signed text counted 32-bit-addresses 32-bit-index signed-index in-image kernel-memory",
		  fetch->flags);
	if (fetch->flags & PK_FETCH_IN_IMAGE)
		fprintf(out, ", image %u", fetch->image);
	if (fetch->length)
		fprintf(out, ", length %u", fetch->length);
	if (fetch->length_from != PK_NO_OPERAND) {
		fputs(", length in", out);
		dump_operand(out, file ? X86_REGISTERS : KERNEL_REGISTERS, fetch->length_from);
	}
	if (fetch->max_length)
		fprintf(out, ", cut at %u", fetch->max_length);
	if (fetch->form) {
		fputs(", as", out);
		dump_choice(out, "string hex strings utf-16 utf-32 ipv4-number ipv4 ipv6 sockaddr sql postgresql mysql",
			    fetch->form);
	}
	if (fetch->field) {
		fputs(", a", out);
		dump_choice(out, "whole field count element", fetch->field);
	}
	if (fetch->may_be_errno)
		fputs(", may be an errno", out);
}

static void dump_token(FILE *out, const struct pk_token *token)
{
	unsigned count = 0;

	for (size_t i = 0; i < COUNT_OF(token->bytes); i++)
		count += __builtin_popcountll(token->bytes[i]);
	if (token->is_star || count == 256) {
		fputc(token->is_star ? '*' : '?', out);
		return;
	}
	bool is_negated = count > 128;

	fputs(is_negated ? "[!" : count == 1 ? "" : "[", out);
	for (int byte = 0; byte < 256; byte++)
		if ((token->bytes[byte / 64] >> byte % 64 & 1) != is_negated)
			fprintf(out, isalnum(byte) || byte == '-' ? "%c" : "\\x%02x", byte);
	fputs(count == 1 ? "" : "]", out);
}

static void dump_outcome(FILE *out, const char *when, uint8_t next)
{
	if (next == PK_ACCEPT || next == PK_REJECT)
		fprintf(out, "%s %s", when, next == PK_ACCEPT ? "accept" : "reject");
	else
		fprintf(out, "%s row %u", when, next);
}

void dump_filter(FILE *out, const struct plan *plan)
{
	vec_each(test, &plan->tests) {
		fprintf(out, "filter row %td: slot %u", test - plan->tests.items, test->left_slot);
		dump_choice(out, "== < > &", test->op);
		if (test->right_slot != PK_NO_SLOT)
			fprintf(out, " slot %u", test->right_slot);
		else
			fprintf(out, test->operand_is_negative ? " %lld" : " %llu", test->operand);
		if (test->token_count || test->needs_whole_text) {
			fputs(test->needs_whole_text ? ", or as text \"" : ", or as a pattern \"", out);
			for (uint32_t i = 0; i < test->token_count; i++)
				dump_token(out, &plan->tokens.items[test->first_token + i]);
			fputc('"', out);
		}
		if (test->is_for_null)
			fputs(", or NULL", out);
		dump_outcome(out, "; true:", test->if_true);
		dump_outcome(out, ", false:", test->if_false);
		dump_outcome(out, ", unreadable:", test->if_unreadable);
		fputc('\n', out);
	}
}

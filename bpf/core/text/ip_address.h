/* ntop(): an IP address, written as inet_ntop() writes it. */
#pragma once

#include "core/text/hex.h"

#define IPV6_GROUPS 8
#define IPV4_GROUP 6 /* where an IPv4 address lies within an IPv6 one */

/* Linux's numbers for the families, and the places of the address in struct sockaddr_in and sockaddr_in6. */
#define FAMILY_IPV4 2
#define FAMILY_IPV6 10
#define SOCKADDR_IPV4_OFFSET 4
#define SOCKADDR_IPV6_OFFSET 8

static long put_ipv4_byte(__u32 index, struct conversion *conversion)
{
	__u32 byte = ((const __u8 *)&conversion->work->ip.groups[IPV4_GROUP])[index % 4];
	__u32 digits = (byte / 100 | byte / 10 % 10 << 8 | byte % 10 << 16) + ('0' * 0x10101 | '.' << 24);
	__u32 skipped = (byte < 100) + (byte < 10);

	put_text(conversion, digits >> 8 * skipped, 3 - skipped + (index < 3));
	return 0;
}

static long put_ipv6_group(__u32 index, struct conversion *conversion)
{
	const struct text_scratch *work = conversion->work;
	__u32 in_run = index - work->ip.first_zero;
	__u16 group = work->ip.groups[index % IPV6_GROUPS], number = __builtin_bswap16(group);
	__u32 skipped = (number < 0x1000) + (number < 0x100) + (number < 0x10);

	if (in_run >= work->ip.zeros)
		put_text(conversion, hex_digits(group) << 32 >> (32 + 8 * skipped) | (__u64)':' << 8 * (4 - skipped),
			 4 - skipped + (index < IPV6_GROUPS - 1));
	else if (!in_run)
		put_text(conversion, ':' | ':' << 8, index ? 1 : 2);
	return 0;
}

/* "::" stands for the longest run of two or more zero groups, and for the first of equal runs (RFC 5952). */
static long note_zero_run(__u32 index, struct conversion *conversion)
{
	struct text_scratch *work = conversion->work;

	work->remaining = work->ip.groups[index % IPV6_GROUPS] ? 0 : work->remaining + 1;
	if (work->remaining > 1 && work->remaining > work->ip.zeros) {
		work->ip.zeros = work->remaining;
		work->ip.first_zero = index + 1 - work->remaining;
	}
	return 0;
}

/* Gives whether an IPv4 address is to follow, as in ::ffff:10.0.0.1. */
static __always_inline bool put_ipv6(struct conversion *conversion)
{
	struct text_scratch *work = conversion->work;

	work->remaining = 0;
	work->ip.zeros = 0;
	work->ip.first_zero = 0;
	bpf_loop(IPV6_GROUPS, note_zero_run, conversion, 0);
	bool has_ipv4 = !work->ip.first_zero && (work->ip.zeros == IPV4_GROUP ||
						 (work->ip.zeros == IPV4_GROUP - 1 && work->ip.groups[5] == 0xffff));

	bpf_loop(has_ipv4 ? IPV4_GROUP : IPV6_GROUPS, put_ipv6_group, conversion, 0);
	return has_ipv4;
}

/* Moves on to the address in a struct sockaddr, and gives its form. Other families have none. */
static __always_inline __u8 enter_sockaddr(const struct conversion *conversion)
{
	struct text_scratch *work = conversion->work;

	read_source(conversion, work->ip.groups, sizeof(__u16));
	__u16 family = work->ip.groups[0];

	work->has_failed |= family != FAMILY_IPV4 && family != FAMILY_IPV6;
	work->address += family == FAMILY_IPV4 ? SOCKADDR_IPV4_OFFSET : SOCKADDR_IPV6_OFFSET;
	return family == FAMILY_IPV4 ? PK_FORM_IPV4 : PK_FORM_IPV6;
}

GLOBAL int pk_copy_ip_address(struct scratch *scratch, struct pk_fetch *fetch)
{
	struct conversion conversion = { .scratch = scratch, .fetch = fetch };

	if (!scratch || !fetch || !(settings.converters & PK_CONVERTS_ADDRESS) || !begin_conversion(&conversion, 0))
		return -1;
	struct text_scratch *work = conversion.work;
	__u8 form = fetch->form == PK_FORM_SOCKADDR ? enter_sockaddr(&conversion) : fetch->form;

	if (form == PK_FORM_IPV4_NUMBER) {
		work->ip.groups[IPV4_GROUP] = work->address;
		work->ip.groups[IPV4_GROUP + 1] = work->address >> 16;
	} else if (form == PK_FORM_IPV4) {
		read_source(&conversion, &work->ip.groups[IPV4_GROUP], sizeof(__u32));
	} else {
		read_source(&conversion, work->ip.groups, sizeof(work->ip.groups));
	}
	if (form != PK_FORM_IPV6 || put_ipv6(&conversion))
		bpf_loop(sizeof(__u32), put_ipv4_byte, &conversion, 0);
	return end_conversion(&conversion);
}

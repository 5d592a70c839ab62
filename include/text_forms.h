/* The ways in which BPF makes text of a program's memory, and joins the fields of a struct into one value. */
#pragma once

/* pk_fetch.form */
enum pk_form {
	PK_FORM_STRING,
	PK_FORM_HEX,
	PK_FORM_STRINGS,
	PK_FORM_UTF16, /* the fetch's length counts units, not bytes */
	PK_FORM_UTF32,
	PK_FORM_IPV4_NUMBER, /* the fetch gives the four bytes themselves, not their address */
	PK_FORM_IPV4,
	PK_FORM_IPV6,
	PK_FORM_SOCKADDR,
	PK_FORM_SQL,
	PK_FORM_POSTGRESQL,
	PK_FORM_MYSQL,
};

/* The bits of pk_settings.converters, each of which keeps one BPF function in the program. */
enum pk_converter {
	PK_CONVERTS_HEX = 1 << 0,
	PK_CONVERTS_WIDE = 1 << 1,
	PK_CONVERTS_ADDRESS = 1 << 2,
	PK_CONVERTS_SQL = 1 << 3,
	PK_CONVERTS_FIELDS = 1 << 4,
	PK_CONVERTS_STRINGS = 1 << 5,
};

static inline __attribute__((always_inline)) unsigned pk_converter_of(unsigned form)
{
	if (form >= PK_FORM_SQL)
		return PK_CONVERTS_SQL;
	if (form >= PK_FORM_IPV4_NUMBER)
		return PK_CONVERTS_ADDRESS;
	if (form >= PK_FORM_UTF16)
		return PK_CONVERTS_WIDE;
	if (form == PK_FORM_STRINGS)
		return PK_CONVERTS_STRINGS;
	return form == PK_FORM_HEX ? PK_CONVERTS_HEX : 0;
}

/* pk_fetch.text_flags */
enum pk_text_flag {
	PK_TEXT_MAY_BE_NULL = 1 << 0,	   /* the address is a pointer's value, so 0 is NULL and no failed read */
	PK_TEXT_HAS_EXACT_LENGTH = 1 << 1, /* a zero byte before the last hides the rest */
	PK_TEXT_MAY_BE_BINARY = 1 << 2,	   /* it may hide the rest, so the tracer warns, but marks no cut */
};

/* In place of a text's length. */
#define PK_NULL_TEXT (-2)
/* In place of `true`, for a text that a zero byte cut. It is shown as cut, but a filter compares what was read. */
#define PK_CUT_AT_NUL 3

#define PK_MAX_ADDRESS_LENGTH 45

/* How much of a statement sql() reads. A sample runs in an interrupt, and so gets less time. */
#define PK_MAX_SQL_LENGTH (1 << 20)
#define PK_MAX_SAMPLED_SQL_LENGTH (64 << 10)

/*
 * pk_fetch.field. A whole struct or array is a run of fetches for one slot, which each append a field to its text: the
 * eight bytes of a number, or a string and a zero byte, and then a probekit_field_status.
 */
enum pk_field {
	PK_NO_FIELD,
	PK_FIELD,
	PK_FIELD_COUNT,	  /* the length of a slice */
	PK_FIELD_ELEMENT, /* left out unless the last count is above pk_fetch.element */
};

#define PK_MAX_FIELDS 64 /* in one value */
#define PK_NUMBER_FIELD_SIZE 9
#define PK_TEXT_FIELD_EXTRA 2

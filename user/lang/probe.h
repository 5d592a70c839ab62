/* Every spelling of a probe, as plain data. Nothing here looks at a file or at the kernel. */
#pragma once

#include "lang/value.h"

enum probe_syntax {
	PROBE_MARKER,
	PROBE_USER_FUNCTION,
	PROBE_KERNEL_FUNCTION,
	PROBE_TRACEPOINT, /* its group is the `provider` */
	PROBE_RAW_TRACEPOINT,
	PROBE_WATCHPOINT,
};

/* What a word with no prefix and no colon stands for. */
enum bare_word {
	BARE_IS_ERROR,
	BARE_IS_MARKER, /* a marker of any provider */
	BARE_IS_USER_FUNCTION,
	BARE_IS_KERNEL_FUNCTION,
	BARE_IS_KERNEL_ONLY, /* for --ip: the same, and A:B is MODULE:FUNC instead of PROVIDER:NAME */
};

/* Strings that were not given are NULL. Providers, names and modules may be globs. */
struct probe_spec {
	const char *text;  /* as typed, without NAME= */
	const char *alias; /* NAME= */
	enum probe_syntax kind;
	bool is_return;
	const char *file;
	const char *provider; /* perf's `sdt_` is still on it: compare with probe_matches_provider() */
	bool provider_may_have_prefix;
	const char *name; /* NULL only with has_address or a variable */
	const char *module;
	uint64_t offset;
	bool has_address;
	uint64_t address;
	const char *source;		   /* of a source line, whose `name` is "SOURCE:LINE" */
	uint32_t line;			   /* 0 for every line */
	const struct value_spec *variable; /* of a watchpoint */
};

typedef VEC(struct probe_spec) probe_list;

int probe_parse(const char *text, enum bare_word bare, struct arena *arena, struct probe_spec *probe);

/* `sdt_test:x` matches the providers `test` and `sdt_test`. A probe that names no provider matches all. */
bool probe_matches_provider(const struct probe_spec *probe, const char *provider);
/* A glob in which `-` and `__` are the same, on either side. */
bool marker_name_matches(const char *pattern, const char *name);

/*
 * For a marker that opens something (X__start, X__begin, X__entry, X_start, ...), appends the names that may close it,
 * likeliest first, and returns X. Otherwise returns NULL.
 */
const char *marker_end_names(const char *start, struct arena *arena, string_list *ends);

/* VALUE@PROBE */
struct mark_spec {
	struct value_spec value;
	struct probe_spec probe;
};

int mark_parse(const char *text, enum bare_word bare, struct arena *arena, struct mark_spec *mark);

/* NAME=START,END */
struct phase_spec {
	const char *name;
	struct probe_spec start, end;
};

int phase_parse(const char *text, enum bare_word bare, struct arena *arena, struct phase_spec *phase);

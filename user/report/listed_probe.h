/* A probe as -l and --dry-run show it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct listed_argument {
	const char *name, *type, *location; /* type and location may be NULL */
	bool is_operand;		    /* the location is a marker's operand, and not a phrase */
	bool is_local;
};

struct listed_site {
	uint64_t address, semaphore_address;
	const char *operands; /* of a marker; else NULL */
};

struct listed_probe {
	const char *name;      /* as output names it: "python:gc__start" */
	const char *spelling;  /* as it is typed to trace it: "usdt:python:gc__start" */
	const char *prototype; /* of a kernel function; else NULL */
	const char *file;      /* may be NULL */
	size_t sites;
	bool has_semaphore;
	const struct listed_argument *arguments;
	size_t argument_count;
	const struct listed_site *places; /* one for each site; may be NULL */
	const char *obstacle;		  /* why it cannot be traced, or NULL */
};

/* A file's DWARF, from the file itself or from its separate debug file. Nothing is read until it is asked for. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/hashmap.h"
#include "base/set.h"
#include "binary/elf/binary.h"

/* Damaged debug information can nest, or refer to itself, without end. */
#define MAX_DIE_DEPTH 48

/* The state of binary/dwarf/inlined.c. */
struct inlined_index {
	struct hashmap tallies;		     /* a function's name or signature to the uint32_t count of its copies */
	struct hashmap origins;		     /* the address of a DIE's bytes to struct origin */
	struct set searched, searched_units; /* functions by entry address, and units */
	size_t visited;			     /* DIEs */
	bool is_whole;			     /* every unit was searched, whatever its size */
};

struct debug_info {
	struct binary *file;
	Dwarf *dwarf, *shared; /* `shared` is what dwz moved to a file for several programs */
	Dwarf_CFI *eh_frame;
	const struct debug_info_size *size;
	bool dwarf_was_sought, units_are_listed, definitions_are_listed, has_told_of_split;
	VEC(struct die_range) units;   /* by address */
	struct hashmap unit_functions; /* the units whose functions are in `functions`, to the ranges of those */
	struct hashmap functions;      /* entry address to Dwarf_Die */
	struct hashmap function_maps;  /* the address of a DIE's bytes to struct function_map */
	struct hashmap types;	       /* the address of a DIE's bytes to struct type */
	struct hashmap definitions;    /* a struct's qualified name to Dwarf_Die */
	struct inlined_index inlined;
};

struct debug_info_size {
	uint64_t units;	   /* of .debug_info, once inflated; 0 if there is no DWARF */
	uint64_t inflated; /* the memory that the compressed sections take once debug_info_of() has been called */
};

/* Reads only section headers. */
struct debug_info_size debug_info_size(struct binary *file);

/* NULL if the file has no DWARF. */
struct debug_info *debug_info_of(struct binary *file);

/* The call frame information for an address, which the caller frees; or NULL. */
Dwarf_Frame *debug_info_frame_at(struct binary *file, uint64_t address);
/* The canonical frame address, if it is a DWARF register plus an offset. */
bool debug_info_cfa_at(struct binary *file, uint64_t address, unsigned *dwarf_register, int64_t *offset);

bool debug_info_function(struct debug_info *info, uint64_t entry, Dwarf_Die *function);
/* The function whose code holds the address, also in a cold part. Never an inlined copy. */
bool debug_info_function_at(struct debug_info *info, uint64_t address, Dwarf_Die *function);
/* The unit whose code holds the address. With -gsplit-dwarf it is the half that has the content, if that is found. */
bool debug_info_unit_at(struct debug_info *info, uint64_t address, Dwarf_Die *unit);
/* False if the unit is a skeleton whose other half was not found, with one warning for a file. */
bool debug_info_check_split(struct debug_info *info, Dwarf_Die *unit);

/* Steps through the units from a NULL cursor. With -gsplit-dwarf `unit` is a skeleton, and `content` its other half. */
bool debug_info_next_unit(Dwarf *dwarf, Dwarf_CU **cursor, Dwarf_Die *unit, Dwarf_Die *content);

/* A DIE with those that enclose it. The outermost is a unit. */
struct scope {
	Dwarf_Die die;
	const struct scope *outer;
};

/* Visits every DIE that is in a unit, a namespace, a struct or a function, until `visit` returns false. */
void debug_info_walk(struct debug_info *info, bool (*visit)(struct scope *, void *), void *context);

/* These look through abstract origins and specifications. */

/* A copy that lasts until the file is closed, or NULL. */
const char *die_kept_name(struct binary *file, Dwarf_Die *die);
bool die_flag(Dwarf_Die *die, unsigned attribute);
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t fallback);
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
/* The path that DW_AT_decl_file or DW_AT_call_file stands for, in libdw's memory; or NULL. */
const char *die_file(Dwarf_Die *die, unsigned attribute);
/* The DIE that declares what an inlined copy, a clone or one of a constructor's variants only refers to. */
Dwarf_Die die_origin(Dwarf_Die *die);
bool die_is_struct(Dwarf_Die *die);
/* False for a function that has no code. */
bool die_entry(Dwarf_Die *function, uint64_t *entry);

#define die_each_child(child, parent)                                                                                  \
	for (Dwarf_Die child##_storage, *(child) = dwarf_child(parent, &child##_storage) ? NULL : &child##_storage;    \
	     (child); (child) = dwarf_siblingof(child, child) ? NULL : (child))

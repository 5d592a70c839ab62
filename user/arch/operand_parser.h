/* Parses the operands in a marker's note. */
#pragma once

#include "arch/arch.h"
#include "arch/operand.h"

/* Appends each operand, whatever the text: one that makes no sense is LOCATION_UNAVAILABLE. */
void operands_parse(const struct arch *arch, const char *text, struct arena *arena, operand_list *operands);

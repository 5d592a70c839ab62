/* AT&T syntax: %register, $sum, or %segment:sum(%base,%index,scale) with any of its parts. */
#pragma once

#include "arch/operand_reader.h"

bool x86_read_operand(struct operand_reader *reader);

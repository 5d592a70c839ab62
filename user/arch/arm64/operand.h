/* A register, a sum, [base], [base, sum], [base, :lo12:sum] or [base, index, extension shift]. '#' is optional. */
#pragma once

#include "arch/operand_reader.h"

bool arm64_read_operand(struct operand_reader *reader);

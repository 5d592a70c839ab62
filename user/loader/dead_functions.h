/* Takes out of a program the functions that its settings leave unused, before the kernel spends time on them. */
#pragma once

#include "loader/live_code.h"
#include "loader/template.h"

void remove_dead_functions(struct program_template *template, const struct constants *constants);

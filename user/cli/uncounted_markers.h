/*
 * Nothing counts the hits of a marker that only opens a gate, sets a mark or begins a phase. If the program fires it
 * only with some option, we cannot tell whether that was on, and can only name it.
 */
#pragma once

#include "target/request.h"

void explain_uncounted_markers(const struct request *request);

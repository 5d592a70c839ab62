/* Marks: a thread's state is a value that a probe last saw. */
#pragma once

#include "state/source.h"

plan_source plan_mark;

/* Chooses the instructions for a site of a user function. */
#pragma once

#include "probe/placement.h"

int place_function_site(struct placement *placement, uint32_t number);

/* --classifier: the developer's own BPF function, and the variables that it names. */
#pragma once

#include "state/source.h"

plan_source plan_classifier;

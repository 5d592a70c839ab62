/* Where applications come from: those that are built in, and files. */
#pragma once

#include "base/memory.h"

/* The text of a built-in application, or of a file. NULL, with an error. */
const char *application_text(const char *name, struct arena *arena);
/* The built-in one that knows an executable of this name; or NULL. */
const char *application_for_program(const char *program, struct arena *arena);

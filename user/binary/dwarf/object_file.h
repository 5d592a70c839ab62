/* The DWARF of a relocatable object, which is of use only for its types. */
#pragma once

#include "binary/dwarf/debug_info.h"

struct object_file;

/* Takes over the descriptor. NULL if the file has no DWARF that can be read. */
struct object_file *object_file_adopt(int fd, const char *path);
struct debug_info *object_file_info(struct object_file *object);
void object_file_close(struct object_file *object);

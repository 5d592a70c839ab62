/* What it takes to find a thread's goroutine, and its labels, in a Go program that may be stripped. */
#pragma once

#include "binary/elf/binary.h"
#include "state_tables.h"

#define GO_VERSION_SIZE 64

/* Copies the compiler's version, such as "go1.21.5", from the contents of .go.buildinfo. */
bool go_version_parse(const uint8_t *info, size_t size, char version[GO_VERSION_SIZE]);
/* Fills in the offsets of fields. False for any version but a release whose layout we know. */
bool go_layout_of(const char *version, struct pk_go_runtime *runtime);

/* Fills in all but `image`. Gives -1, with an error that says what is not known. */
int go_runtime_read(struct binary *file, struct pk_go_runtime *runtime);
/* Whether it has the function by which runtime/pprof sets labels. */
bool go_can_set_labels(struct binary *file);

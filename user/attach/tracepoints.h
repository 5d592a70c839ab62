/* Attaches the plan's tracepoints. */
#pragma once

#include "attach/attacher.h"

/*
 * Programs at one tracepoint run in the order of their attaching. Ours must see a thread's exit before the program that
 * forgets the thread, and a command's exec after the one that brings it into scope. So the first of these comes before
 * the scope's programs, and the second after.
 */
int tracepoints_attach(struct attacher *attacher);
int tracepoints_attach_exec(struct attacher *attacher);

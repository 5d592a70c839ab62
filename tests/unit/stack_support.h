/* Snapshots are taken of real children with ptrace, whose registers have the layout of struct pt_regs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ptrace.h>

#include <cmocka.h>

#include "symbolize/symbolizer.h"

#define STACKS FIXTURES "/stacks/"
#define ARGS(...) ((const char *[]){ __VA_ARGS__, NULL })
#define SORT_CHAIN "*libc.so.6<stop_here<compare<libc.so.6<sort<main<libc.so.6<_start"

/* Each test has a new `symbolizer`. */
#define symbolizer_test(name) cmocka_unit_test_setup_teardown(name, symbolizer_set_up, symbolizer_tear_down)
extern struct symbolizer *symbolizer;

int symbolizer_set_up(void **state);
int symbolizer_tear_down(void **state);
/* The signal that stopped it, or 0 if it exited. */
int child_resume(pid_t pid, enum __ptrace_request how, long signal_number);
void child_run_to_stop(pid_t pid);
/* Leaves it stopped just after its exec. */
pid_t child_start(const char **argv);
void child_end(pid_t pid);
/* Copies from the stack pointer, as BPF does. */
struct pk_snapshot *take_snapshot(pid_t pid);
/* The child has gone by the time that anything is named. */
struct pk_snapshot *snapshot_of(const char *program, const char *chain);
/* "inner<outer<...", with the file in place of any function that is not the fixture's, and "..." if it is cut. */
const char *describe_stack(const struct stack *stack);
void assert_unwinds_to(struct pk_snapshot *snapshot, const char *pattern);
uint64_t address_in(const char *program, const char *function);

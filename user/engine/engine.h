/*
 * A plan at work in the kernel: load it, attach it, start it, stop it, close it.
 * All that it holds is descriptors, so the kernel undoes all but its pins if the tracer is killed.
 */
#pragma once

#include <signal.h>

#include "engine/unfinished.h"
#include "loader/programs.h"
#include "loader/result_maps.h"
#include "loader/ring.h"
#include "planner/planner.h"
#include "store/pin/meta.h"
#include "symbolize/kernel_tables.h"

struct engine;

/* `launched` is a child that has yet to exec, or 0. NULL, with an error. */
struct engine *engine_load(struct planner *planner, pid_t launched);
/* Nothing is counted yet. Gives up early, with no error, once `stopping` is set. */
int engine_attach(struct engine *engine, const volatile sig_atomic_t *stopping);
/* All probes go live together. */
int engine_start(struct engine *engine);
/* Stops the counting and no more, so a signal handler can call it. */
void engine_stop_counting(struct engine *engine);
/* How far the trace reaches: the time now, or when the counting stopped. */
uint64_t engine_traced_until_ns(const struct engine *engine);
/* Returns once the hits that were under way have been recorded. The probes stay attached, as detaching is slow. */
void engine_stop(struct engine *engine);
/* Detaches and frees. Takes NULL too. */
void engine_close(struct engine *engine);

/* With --pin, tells readers that the trace has begun. `scope` says in words what it covers. */
int engine_publish(struct engine *engine, const char *scope);
/* Whether the launched command has yet to load a file whose semaphores only a tracer can raise. */
bool engine_command_needs_tracer(const struct engine *engine);
/* Pins the links, so that the trace goes on after engine_close(). */
int engine_detach(struct engine *engine);
/* Until this is called, engine_close() takes the pins away. */
void engine_keep_pins(struct engine *engine);
const pin_file_list *engine_pinned_files(const struct engine *engine);

/* The plan's, with the marks of what could not be probed. It holds until the next call of any function here. */
const struct schema *engine_schema(struct engine *engine);
/* Those that were in scope when the trace began. */
const pid_list *engine_first_processes(const struct engine *engine);

/* For a command that only times a trace of the whole machine or a cgroup. BPF then marks its descendants too. */
void engine_mark_process(struct engine *engine, pid_t pid);
/* Whether it descends from the target, even if its parent has gone. A mark outlasts its process. It needs no lock. */
bool engine_is_marked(const struct engine *engine, pid_t pid);

/* "uprobes", "fentry and syscall tracepoints" */
const char *engine_describe_backends(struct engine *engine);

/* When this is readable, engine_follow() has work: processes to attach to, threads that wait for that, and
 * writers that wait for a file to lose its probes. After engine_stop(), only the writers are served. */
int engine_follow_descriptor(const struct engine *engine);
/* Fails if a file that was loaded later cannot be traced. */
int engine_follow(struct engine *engine);
/* Whether that has more to do at once. */
bool engine_is_behind(const struct engine *engine);
/* Whether it has more to do soon, though the descriptor will not say so. */
bool engine_has_waiting_children(const struct engine *engine);
struct unfinished *engine_unfinished(struct engine *engine);
bool engine_reached_limit(const struct engine *engine);

/* For --check, which loads programs and attaches none. */
struct programs *engine_programs(struct engine *engine);

/* NULL unless the plan sends events. */
struct ring *engine_events(struct engine *engine);
/* While the reader sleeps, BPF wakes it when the ring starts to fill. */
void engine_set_reader_asleep(struct engine *engine, bool is_asleep);
/* Shorter spans are no longer sent. */
void engine_set_slowest_floor(struct engine *engine, uint64_t duration_ns);

struct result_maps engine_result_maps(const struct engine *engine);
/* NULL if the trace has none. They need no lock. */
struct kernel_tables *engine_unwind_tables(struct engine *engine);
/* The memory that BPF and user space both change. */
struct pk_control *engine_control(struct engine *engine);
/* Gives the number of the interval that this ends. */
uint64_t engine_next_interval(struct engine *engine);
/* Adds the time so far of each thread that is off the CPU. */
void engine_flush_waits(struct engine *engine);
/* The hits that the kernel did not run our programs for, between the start and the stop, or now. */
uint64_t engine_missed(const struct engine *engine);
/* The spans that began in a function that never returns. */
uint64_t engine_endless_calls(const struct engine *engine);
/* A bit for each row of the filter that compared the state, and never matched. */
uint64_t engine_unmatched_states(const struct engine *engine);
/* The paths of the files that lost their probes to a writer. */
const string_list *engine_changed_files(const struct engine *engine);
/* The times that a process went on before its new code was probed. */
uint64_t engine_holds_cut_short(const struct engine *engine);
/* Warns of each way in which following the target has fallen short. */
void engine_warn_of_gaps(const struct engine *engine);

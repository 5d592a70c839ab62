stateprof(1)

# NAME

stateprof - profile a program by its own state

# SYNOPSIS

*stateprof* [_OPTION_...] [*--* _COMMAND_...]

# EXAMPLES

```
stateprof -p PID --app postgresql
stateprof -p PID --watch conn_state -d 10s
stateprof -p PID --tag tenant
stateprof -p PID --classifier pool.bpf.o
stateprof -p PID --phases postgresql --format flame -o pg.html
stateprof -p PID --wall=sample --by sched,syscall
```

# DESCRIPTION

At each sample, BPF reads the program's state, and totals by state and stack. The state comes from *--watch*, *--tag*,
*--classifier*, *--mark*, *--phase* or *--phases*; without those, from the annotations that the program declares with
<probekit/state.h>. It is *none* before any is set, and *unknown* where it cannot be read. With *--app*, rows are by a
server's own values, such as its wait event and statement.

# OPTIONS

Those for state, applications, scope, filters, gates, stacks, totals, output and recording are in *probekit*(7). *-x* _FILE_
names the file that has a variable or a marker.

*-F*, *--frequency* _HZ_
	Take this many samples a second on each CPU. The default is 99, or 19 with
	both *--app* and *--record*.

*--event* _NAME_
	Sample by this event, as perf names it: page-faults, context-switches, cycles, instructions, cache-misses. Without
	*-F*, every one of the kernel's own events is taken.

*--wall*[=exact|sample]
	Add time off the CPU, shown apart from time on it. Rows, and so *--top*, go by the sum of the two. *exact*, the
	default, times each wait, and takes a filter on *duration*. *sample* looks at every thread at up to *-F* Hz, and adds
	nothing to a context switch. The value *sched* is running, runnable, sleeping or io, and *syscall* is the thread's
	system call.

*--idle*
	With *--app*, keep the idle sessions.

# SEE ALSO

*probekit*(7), *sdttrace*(1), *functrace*(1), *tracepin*(1), *tracereport*(1)

probekit(7)

# NAME

probekit - the options that sdttrace, functrace and stateprof share

# DESCRIPTION

The three commands run one eBPF engine, which filters and totals in the kernel. They need Linux 6.1 or later with BTF,
and root or CAP_BPF and CAP_PERFMON. Some kernels, such as Debian's 6.1, also ask for CAP_SYS_ADMIN for user probes.
The kernel must not be locked down for confidentiality.

Results go to standard output, and all else to standard error. Once every probe is live, and before a launched command
runs, standard error gets one line that starts with "Tracing".

A reader that pauses, on either of the two, never delays the target. Events wait in the buffer, and those that find it
full are counted as lost.

A tracer that has been stopped is resumed, by SIGCONT, when a file that it probes is about to be overwritten, so that it
can take its probes off.

# SCOPE

*-p*, *--pid* _PID_[,_PID_], *--* _COMMAND_
	These processes, with all their threads and descendants, present and future. A command is traced from its exec.

*--no-follow*
	Leave out the descendants.

*--wait-children*
	Go on until every descendant of the target has ended too, as for a command that starts a daemon. Without this, the
	trace ends with the target, and a warning names a descendant that still runs. Given both *-p* and a command, it
	waits for the command's descendants. The exit status is still the command's own.

*-t*, *--tid* _TID_[,_TID_]
	Only these threads.

*--cgroup* _PATH_
	Only this cgroup v2 group, and those below it.

*-a*, *--all*
	Everything but the tracer, which is the default. With this, *-t* or *--cgroup*, a command only sets the length of
	the trace.

*-d*, *--duration* _TIME_
	End after this long, such as 500ms or 10s.

*-n*, *--limit* _EVENTS_
	End after this many events.

# VALUES

A _VALUE_ is an expression as in C, made of numbers, *arg0* to *arg11*, the names of arguments and variables, *retval*,
*duration*, *pid*, *tid*, *cpu* and *uid*. It can use + - \* / % & | ^ << >> ~, ->_field_, ._field_, [_index_], casts, and a
suffix such as :u32 or :hex. What has no type is a u64, so \*(arg0+8) is the word 8 bytes on. *comm*, *ip*, *state* and
*stack* are values too. *args.*_NAME_ is only an argument, and *::*_NAME_ only a global. A profile also has *sched* and
*syscall*, a watchpoint has *value* and *previous*, and *--app* defines more.

A value that cannot be read, or that divides by zero, is ? in text and null in JSON. A NULL string is
NULL. With debug information, the strings of C, C++, Go and Rust are shown as text, and a struct or an array by its
fields or elements.

*str(*_V_*)*, *str(*_V_,_LENGTH_*)*
	The text at an address.

*buf(*_V_,_LENGTH_*)*
	Bytes, in hexadecimal.

*strs(*_V_,_LENGTH_*)*
	Strings that lie end to end, as those of a command line do, joined by spaces.

*sql(*_V_*)*, *sql(*_V_,_LENGTH_*)*
	A statement with each literal as ?, lists of them as one, and no comments or extra spaces.

*ntohs(*_V_*)*, *ntohl(*_V_*)*, *ntohll(*_V_*)*
	A number of 2, 4 or 8 bytes in network order.

*ntop(*_V_*)*, *ntop(*_V_,_LENGTH_*)*
	An IPv4 or IPv6 address as text, from a number, a struct, a socket address, or a pointer to 4 or 16 bytes.

*after(*_V_*)*
	The value as it is at the span's end or the function's return, such as an argument that the call fills in.

*--print* [_NAME_=]_VALUE_,...
	Show these with each event, in place of the probe's arguments. _NAME_ names the column, as it does in *--by*.

*--types* _FILE_
	Let casts use the types of this file: ELF with DWARF, which may be an object file, or BTF. It can be repeated.

*--strlen* _N_
	Read up to _N_ bytes of a string: 256 by default, and at most 8192. A cut is marked.

*-g*, *--stack*
	Add the stack to each event, or to the keys of totals.

*--unwind* auto|table|fp|dwarf
	Unwind in the kernel by the files' own tables, which is the default; walk frame pointers there; or copy the stack
	and unwind it in the tracer.

*--python* auto|on|off
	Put the frames of CPython 3.11 to 3.14 in stacks, as _function_ (_file_:_line_). By default that is done if an
	interpreter is in scope, or is likely to start there.

*-f*, *--filter* _EXPRESSION_
	Keep only what passes, as in 'fd > 2 && comm ~ "post\*"'. The operators are == != < <= > >= & ~ !~ && || ! and
	brackets. Several filters must all pass.

# GATES

*--start* _PROBE_, *--stop* _PROBE_
	Count only between the two. The gates themselves are not counted.

*--within* _FUNCTION_
	Count only from this function's entry to its return.

*--gate* thread|process|global
	Whom a gate opens for. The default is the thread that hit it.

# SPANS

*--span*
	Pair a function with its return, and X\_\_start with X\_\_done or X\_\_end; a tracepoint with its exit or
	end; and a watchpoint's store with the next. Arguments are those of the start.

*--end* _PROBE_
	End each span here.

*--match* _VALUE_[,_AT-END_]
	Pair starts and ends by this value, not by thread. _AT-END_ is the same key
	as the end spells it, as in *--match retval,arg0*. At a return, arguments are those of the entry. An end in
	the kernel counts in any task or interrupt, and the span keeps the process and state of its start.

*--latency*
	The same as *--span --hist duration*.

*--slowest* _N_
	Show the _N_ longest spans at the end.

*--unfinished* include|only
	Also, or only, report the spans that were abandoned, or are open at the end. Their *duration* is how long they
	were known to be open, and what an end would have given, such as *retval*, is unreadable.

*--graph*
	Show each thread's calls as a tree, rooted by *--within*. The filter applies to the root.

# TOTALS

*-c*, *--count*
	Count the hits of each probe. Each of the options below implies this.

*--by* _VALUE_[,_VALUE_]
	Keep a row for each combination of up to eight values.

*--sum* _VALUE_, *--hist* _VALUE_
	Add it up, or show its distribution.

*--top* _N_
	Show only the first _N_ rows. *stateprof* also lists up to _N_ functions for each, where that is more than five.

*--sort* count|sum|avg|p50|p99|max
	Put the largest first. The default is the sum of *--sum*, else the count. A profile has only count and sum.

*--brief*
	Show one line a row, with those six figures, and no histogram or list of functions. They are of *--hist*, else of
	*--sum*, else of the spans' durations.

*-i*, *--interval* _TIME_
	Report each interval, and the total at the end.

# STATE

These define the value *state*. Several sources are joined with a slash.

*--watch* _VARIABLE_
	A variable of the program: _name_, \*_name_, _name_._field_, _name_->_field_ or 0x_ADDR_. Without DWARF, add a type
	from :u8 to :s64, :hex or :str.

*--tag* _KEY_[,_KEY_...]
	A label that the program already carries: one of Go's pprof labels, or an attribute, *trace_id* or *span_id* of
	OpenTelemetry's thread context.

*--classifier* _FILE_.o
	What a BPF function returns at each sample or hit. It is written against <probekit/classifier.h>, and compiled with
	clang -O2 -g -target bpf -c.

*--mark* _VALUE_@_PROBE_
	Each hit of the probe sets its thread's state to the value. In Go, marks, phases and gates follow goroutines.

*--phase* _NAME_=_START_,_END_
	A thread is in this phase between the two probes. The state is the innermost open phase.

*--phases* _PROVIDER_
	A phase for each pair of the provider's markers.

*--labels* _FILE_
	Names for values, a pair to a line.

# APPLICATIONS

*--app* postgresql|mysql|_FILE_
	Define the server's own values, such as *query* and *wait*, and name its markers' numbers. In *stateprof* it implies
	*--wall=sample --by wait,query*, and leaves out idle sessions. Without *-p*, the one running server is found.

A _FILE_ begins with the line *probekit-application 1*, and has these statements. A later one replaces an earlier.

```
program GLOB,...                 the executable's name
value NAME = VALUE               read when it is needed
mark NAME = VALUE@PROBE          kept by the thread from a probe
names NAME[@PROBE] FIRST [PREFIX] = A, B, ...
numbers NAME FIRST PREFIX = COUNT
by VALUE,...                     stateprof's keys
idle FILTER                      what it leaves out
warn TEXT, refuse TEXT
when text TEXT, when function SYMBOL, when marker PROVIDER:NAME
```

# OUTPUT

*-o*, *--output* _FILE_
	Write the results here. A path that cannot be written to is refused before a command is launched. The file is
	emptied only once tracing has begun, so a start that fails leaves it as it was, or absent.

*--format* text|json|folded|flame|html|pprof|perfetto|prometheus
	A format that cannot show what was asked for is refused before anything is attached. *flame* and *html* are one
	page that loads nothing else; *html* adds a timeline.

*--time* mono|wall
	The clock of events and intervals in text: seconds of CLOCK\_MONOTONIC, or the local date and time.

*--record* _FILE_
	Also write each second's totals to an SQLite file, for *tracereport*(1). A recording with the same keys is
	continued, and any other file is refused. *--max-keys* then limits each second.

*--keep* _TIME_
	Drop the seconds of the recording that are older, such as 24h or 7d.

*--pin* _DIR_
	Keep the totals in a folder of a BPF file system, for *tracepin*(1) and other readers.

*--detach*
	Pin the probes too, and return. The trace goes on until *tracepin remove*. It cannot go with what needs
	a tracer, such as single events, *--record* and *--wall=sample*.

*--share*
	Let other users read the pinned totals.

*--live*
	Show the totals or the profile as a full-screen table, which is redrawn each second. *s* sorts, *p* pauses, Enter opens
	a row's functions, and *q* ends the trace. The report follows as usual. It cannot go with *-i* or *--detach*.

# ROOM

Whatever finds no room is counted, and a warning names the option to raise.

*--buffer* _SIZE_
	For events on their way to the tracer, from 16K to 1G.

*--max-keys* _N_
	Rows of totals, and distinct stacks. Later keys go to a row named [other].

*--max-spans* _N_
	Open spans, and threads with a gate or a state.

*--max-uprobes* _N_
	Before Linux 6.6, uprobes are attached and removed one at a time, and removing one takes about 0.1 s. More than
	1000 are then refused, unless this raises the limit.

# OTHER OPTIONS

Those that say where probes are found and how they attach, such as *-x*, *--debug-dir* and *--backend*, are in *sdttrace*(1)
and *functrace*(1).

*--dry-run*
	Resolve everything and show the probes, but attach and launch nothing.

*--check*
	Show what this kernel and user can do, and what would enable the rest. It loads the real BPF programs, and names
	what stops them: a kernel that is too old, lockdown, a missing capability, or no BTF. A trace that fails names the
	same.

*-v*, *--verbose*
	Show the tracer's choices, and the logs of libbpf and the verifier.

*-h*, *--help*, *-V*, *--version*
	Show a summary of the options, or the version.

# EXIT STATUS

A launched command's own, or 128+N if signal N ended it. Otherwise 0; 2 for a bad option, probe, expression or file; 1
when the kernel or the system refuses; 126 or 127 for a command that cannot be run or was not found.

# SEE ALSO

*sdttrace*(1), *functrace*(1), *stateprof*(1), *tracepin*(1), *tracereport*(1), and the pages in share/doc/probekit/docs.

sdttrace(1)

# NAME

sdttrace - trace SDT/USDT markers, user functions, source lines and stores

# SYNOPSIS

*sdttrace* [_OPTION_...] _PROBE_... [*--* _COMMAND_...]

*sdttrace -l* [_PATTERN_] [*-v*] [*-x* _FILE_ | *-p* _PID_]

*sdttrace --scan* _PATH_...

# EXAMPLES

```
sdttrace -l -x /usr/bin/python3
sdttrace -p PID usdt:mysql:update__start
sdttrace -p PID usdt:postgresql:query__start --slowest 10
sdttrace uprobe:libc:malloc --hist arg0 -- ./app
sdttrace -p PID uprobe:@server.c:120
sdttrace -p PID watchpoint:conn_state --by previous,value
```

# PROBES

Names take \* and ?. _NAME_=_PROBE_ renames a probe in the output. A hit costs the target about a microsecond.

*usdt:*[_FILE_:]_PROVIDER_:_NAME_, *sdt\_*_PROVIDER_:_NAME_, *%*_PROVIDER_:_NAME_
	A marker. Without a file, it is sought in *-x*, else in the target's files, else in the marker cache.

*uprobe:*[_FILE_:]_FUNC_[+_OFFSET_], *uprobe:*_FILE_:0x_ADDR_, *uretprobe:*[_FILE_:]_FUNC_
	A function, or its return. _FILE_ may be a path, a command's name, or a library's, such as libc, and takes
	\* and ?.

*uprobe:*[_FILE_]@_SOURCE_:_LINE_
	The start of a source line, with its local variables. It needs DWARF. _SOURCE_ is the end of a path, and a _LINE_ of
	\* stands for every line. In optimised code, a line whose count may be off draws a warning.

*tracepoint:*_GROUP_:_NAME_, *rawtracepoint:*_NAME_
	A kernel tracepoint: see *functrace*(1).

*watchpoint:*_VARIABLE_
	Each store to a variable, which is spelt as for *--watch*, with the values *value* and *previous*. It takes one of the
	four debug registers of each thread, and needs x86. With *--span*, a span lasts until the next store.

# OPTIONS

Those for scope, values, filters, gates, spans, totals, state and output are in *probekit*(7).

*-e*, *--probe* _PROBE_
	The same as an operand.

*--exclude* _PROBE_[,_PROBE_]
	Leave these out.

*-x*, *--file* _FILE_
	Seek probes and variables in this file.

*--provider* _FILE.d_
	Name and type markers' arguments from a DTrace provider file. A marker may be declared once for each number
	of arguments.

*--wait*
	With *-p*, watch for a marker in a library that is not loaded yet.

*--exact*
	Probe libraries for every process on the machine, so that a new child's first hits cannot be missed.

*--inlined*
	Probe a function's inlined copies too. It needs DWARF. A copy has no return, so returns and spans leave them out.

*--debug-dir* _DIR_
	Seek debug files here first, by build ID or by name. It can be repeated. The servers in *DEBUGINFOD_URLS* are asked
	last, if that is set.

*--at-entry*
	Keep an entry probe on the function's first instruction, even where a later one is cheaper.

*--returns* auto|kernel|instructions
	See a return through the kernel's return probe, or at the function's return instructions. The first crashes a
	program that switches stacks or throws through the function; the second costs a single step. By default the first
	is used only where it is safe, or with a warning where the instructions cannot all be found.

*-l*, *--list* [_PATTERN_]
	List the markers of a file, a process or the cache; with 'uprobe:\*', the functions; with
	'uprobe:@server.c:\*', the lines. *-v* adds sites, semaphores, arguments and local variables.

*--scan* _PATH_...
	Record the markers of these files and folders in the cache.

# FILES

_$XDG_CACHE_HOME/probekit_, or _~/.cache/probekit_
	The marker cache.

# SEE ALSO

*probekit*(7), *functrace*(1), *stateprof*(1), *tracepin*(1), *tracereport*(1)

tracepin(1)

# NAME

tracepin - read and remove pinned traces

# SYNOPSIS

*tracepin list* [_ROOT_] [*--format* text|json]++
*tracepin show* _DIR_ [_OPTION_...]++
*tracepin metrics* _DIR_ [*-o* _FILE_] [*--top* _N_] [*--sort* _ORDER_] [*-x* _FILE_]++
*tracepin remove* _DIR_...

# EXAMPLES

```
sdttrace -p PID usdt:mysql:update__start -c --pin /sys/fs/bpf/updates --detach
tracepin show /sys/fs/bpf/updates -i 1s
tracepin metrics /sys/fs/bpf/updates -o /var/lib/prometheus/node-exporter/updates.prom
tracepin remove /sys/fs/bpf/updates
```

# DESCRIPTION

*sdttrace*(1), *functrace*(1) and *stateprof*(1) keep their totals in a folder of a BPF file system when given *--pin*
_DIR_. With *--detach*, the trace goes on with no process. Reading resets nothing, and any number of readers can work at
once. Only the owner can read a trace, unless it was pinned with *--share*.

*list*
	Show the traces under _ROOT_, or on every BPF file system. The status is *running* (detached), *attached* (its
	tracer is still there), *stopped*, *starting*, *incomplete* (its start was killed), *damaged* or *unknown* (of
	another layout version). A trace whose probed file has changed is marked; see *CHANGED FILES*.

*show*
	Print the totals since the trace began. A line on standard error says what it covers, and whether it has stopped.
	If it was pinned with *--unfinished*, its owner also sees the spans that are open now.

*metrics*
	Print the totals as Prometheus text. _FILE_ is replaced atomically, and keeps its owner and mode; a symbolic link
	is replaced, not followed.

*remove*
	Take out the probes and the pins, and return once the kernel has lowered every semaphore. Anything else in _DIR_
	stays, and the folder with it. A trace whose tracer is still running is refused.

# CHANGED FILES

*list*, *show* and *metrics* check the files that a detached trace has uprobes in, warn of each that has changed, and mark
the rows that need it as partial.

*overwritten*
	It was written to in place, as by *cp*(1). The old probes can crash whatever runs the new code. Remove the trace
	at once, and restart what has loaded the file since.

*replaced*, *deleted*
	Its path names another file, as after a package upgrade, or none. This is safe, but only processes that still run
	the old file are counted. Remove the trace, and pin it again.

# OPTIONS

*--format* text|json|folded|flame|html|pprof|prometheus
	The format of *show*. Folded stacks, flame graphs and pprof need a profile, or totals by stack. *html* takes any
	totals, but a pin has no timeline.

*-o*, *--output* _FILE_
	Write the results here.

*--top* _N_
	Show only the first rows.

*--sort* count|sum|avg|p50|p99|max, *--brief*, *--time* mono|wall
	As in *probekit*(7). The percentiles and max need a trace that was pinned with a histogram.

*-i*, *--interval* _TIME_
	Show what each interval adds, and at the end the totals since the trace began. It ends with Ctrl-C, with *-d*, or
	when the trace stops.

*-d*, *--duration* _TIME_
	End the intervals after this long.

*-x*, *--file* _FILE_
	Name stack frames from this program or library too, if its build ID is theirs. It can be repeated.

*--debug-dir* _DIR_
	Seek their debug files here first. It can be repeated.

# EXIT STATUS

0 on success; 2 for a bad option, a folder that holds no trace, or an unknown layout version; 1 when the kernel or the
system refuses, and for reading a trace that never finished starting.

# SEE ALSO

*probekit*(7), *tracereport*(1), *bpftool-map*(8), and in share/doc/probekit/docs, pinned-maps.md for the layout and the
limits, and json.md for the metrics.

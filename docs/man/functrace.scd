functrace(1)

# NAME

functrace - trace kernel functions and tracepoints

# SYNOPSIS

*functrace* [_OPTION_...] *--ip* _FUNC_[,_FUNC_] [*--* _COMMAND_...]

*functrace* [_OPTION_...] _PROBE_... [*--* _COMMAND_...]

*functrace -l* [_PATTERN_]

# EXAMPLES

```
functrace --ip sys_close -c
functrace --ip 'sys_*' --latency -- ./app
functrace -p PID --ip vfs_read --by 'file->f_flags' --sum count
functrace -p PID --ip 'filemap_*' --within vfs_fsync_range --graph -f 'duration > 1ms'
functrace block:block_rq_issue --end block:block_rq_complete --match sector --latency
```

# PROBES

Names take \* and ?. sys\_close is this architecture's close system call, with its real arguments. Every caller on the
machine pays a little for a probe, in scope or not. A function that cannot be traced is skipped, with the reason.

*fentry:*[_MODULE_:]_FUNC_, *fexit:*[_MODULE_:]_FUNC_
	A function, or its return. *kprobe:*, *kretprobe:* and *kfunc:* are other spellings.

*tracepoint:*_GROUP_:_NAME_, *t:*_GROUP_:_NAME_, _GROUP_:_NAME_
	A tracepoint, with the fields of its format. In the last spelling a marker of that name wins. A field that is named
	like a built-in value is *args.*_FIELD_. tracefs need not be mounted. Hits that the kernel skips count as *missed*.

*rawtracepoint:*[_MODULE_:]_NAME_
	The same with its arguments, typed by BTF, such as child->comm.

# OPTIONS

Those for scope, values, filters, gates, spans, totals, state and output are in *probekit*(7). Markers and user functions,
as in *sdttrace*(1), can be gates and sources of state.

*--ip* _FUNC_[,_FUNC_]
	Trace these. One that starts with ! is left out. *-f 'ip == sys\_close'* selects too.

*--exclude* _FUNC_[,_FUNC_]
	Leave these out.

*--backend* auto|fentry|kprobe|kprobe\_multi|syscall
	Use only this way to attach. By default each is tried, and the start line names those in use.

*--max-functions* _N_
	Allow this many functions where they must be attached one by one, which is slow; or this many tracepoints whose
	fields are read.

*--btf* _FILE_
	The kernel's BTF, where it has none of its own.

*-l*, *--list* [_PATTERN_]
	List the functions, with their prototypes; or with a pattern such as 'tracepoint:sched:\*', the tracepoints and their
	fields.

# SEE ALSO

*probekit*(7), *sdttrace*(1), *stateprof*(1), *tracepin*(1), *tracereport*(1)

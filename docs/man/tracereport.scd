tracereport(1)

# NAME

tracereport - report from a recording

# SYNOPSIS

*tracereport* _FILE_ [_OPTION_...]

# EXAMPLES

```
stateprof -p PID --app postgresql --record pg.db --keep 24h
tracereport pg.db --from 03:10 --to 03:15 --format html -o incident.html
tracereport pg.db --from -10m --by query -f 'wait ~ "Lock:*"'
tracereport pg.db --by wait -i 1m --top 3 --brief
tracereport before.db --diff after.db
```

# DESCRIPTION

*sdttrace*(1), *functrace*(1) and *stateprof*(1) write each second's totals to an SQLite file when given *--record* _FILE_.
*tracereport* reads it on any machine, with no privilege, even while it is being written. With no option it gives the rows
that the trace itself gave. Standard error says what time they cover, and lists the gaps and the seconds with losses.

# OPTIONS

*--from* _TIME_, *--to* _TIME_
	Take only that range. _TIME_ is a local time of day (*03:10*, *03:10:30*), of which the last in the recording is meant,
	or after *--from* the next; a date and time (*2026-03-01 03:10*, *2026-03-01T02:10Z*); *@* and Unix seconds; *-10m*,
	before the recording's end; or *+5m*, after the range's start. A second counts, whole, where its middle is.

*--by* _KEY_,...
	Keep only these of the recorded keys. *probe* alone keeps none, except a profile's first.

*-f*, *--filter* _EXPRESSION_
	As in *probekit*(7), over the recorded keys and *probe*. A stack matches if any frame's function does.

*-i*, *--interval* _TIME_
	Give each interval, in whole seconds, and then the total. With *--format html*, it is the timeline's step.

*--top* _N_, *--sort* _ORDER_, *--brief*
	As in *probekit*(7).

*--diff* _OTHER_
	Compare _FILE_, as before, with _OTHER_, as after, by their rates. The largest change comes first. The formats are
	text, json, and folded, which then has two weights a stack.

*--diff-from* _TIME_, *--diff-to* _TIME_
	The range of _OTHER_. Without *--diff*, a second range of _FILE_.

*--format* text|json|html|folded|flame|pprof|prometheus, *-o*, *--output* _FILE_
	As in *probekit*(7).

*-h*, *--help*, *-V*, *--version*
	Print the help, or the version.

# ENVIRONMENT

*TZ*
	The time zone in which times are read and shown.

# EXIT STATUS

0 on success; 1 if the system refused something; 2 for a bad option, a range with nothing in it, or a file that is not a
recording, is damaged, or is of a newer version.

# SEE ALSO

*probekit*(7), *stateprof*(1), *sdttrace*(1), *functrace*(1), *sqlite3*(1), and share/doc/probekit/docs/recordings.md, which
has the tables and the views.

#include "cli/command.h"

static const char help[] =
	"Examples:\n"
	"  sdttrace -l -x /usr/bin/python3                     what can I trace?\n"
	"  sdttrace -p PID usdt:mysql:update__start            one line a hit\n"
	"  sdttrace -p PID usdt:postgresql:query__start --slowest 10\n"
	"  sdttrace uprobe:libc:malloc --hist arg0 -- ./app    launch it, and total in the kernel\n"
	"\n"
	"Usage: sdttrace [OPTION...] PROBE... [-- COMMAND...]\n"
	"Traces SDT/USDT markers and user functions. A hit costs the target about 1 us, but can cost\n"
	"over 10 us where the kernel must single-step it: at some functions' entries, and most returns.\n"
	"Probes   usdt:[FILE:]PROVIDER:NAME  uprobe:[FILE:]FUNC  uretprobe:[FILE:]FUNC  NAME=PROBE\n"
	"         tracepoint:GROUP:NAME  watchpoint:VARIABLE (each store, with value and previous)\n"
	"         uprobe:[FILE]@SOURCE:LINE  --inlined (a function's copies too)  --debug-dir DIR\n"
	"         -x FILE  --provider FILE.d  --exclude PROBE,...   names take * and ?\n"
	"         --wait (for a later library)  --exact  --at-entry  --returns kernel|instructions\n"
	"Listing  -l [PATTERN] [-v]  --scan PATH... (fills the marker cache)\n";

int main(int argc, char **argv)
{
	return command_main(&(struct command){ "sdttrace", help, BARE_IS_MARKER, false }, argc, argv);
}

#include "cli/command.h"

static const char help[] =
	"Examples:\n"
	"  stateprof -p PID --app postgresql                   who is busy, on what, waiting for what\n"
	"  stateprof -p PID --watch conn_state -d 10s          CPU time by a variable's value\n"
	"  stateprof -p PID --phases postgresql --format flame -o pg.html\n"
	"  stateprof -- ./app                                  by its <probekit/state.h> annotations\n"
	"\n"
	"Usage: stateprof [OPTION...] [-- COMMAND...]\n"
	"Samples a program, and classifies each sample by the program's own state.\n"
	"A watched variable costs nothing when it changes; a mark or a phase costs a probe's hit.\n"
	"\n"
	"Samples  -F HZ (99)  --event NAME (cpu-clock)  --unwind auto|table|fp|dwarf  -x FILE\n"
	"         --wall (adds time off the CPU)  --wall=sample (does so cheaply)  --idle (with --app)\n"
	"Totals   --by VALUE,... (such as sched, syscall or pid)  --top N  --sort count  --brief  -i 1s\n";

int main(int argc, char **argv)
{
	return command_main(&(struct command){ "stateprof", help, BARE_IS_MARKER, true }, argc, argv);
}

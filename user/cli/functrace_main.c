#include "cli/command.h"

static const char help[] =
	"Examples:\n"
	"  functrace --ip sys_close -c                         count on the whole machine\n"
	"  functrace --ip 'sys_*' --latency -- ./app           time a command's system calls\n"
	"  functrace -p PID --ip vfs_read --by 'file->f_flags' --sum count\n"
	"  functrace -p PID --ip 'filemap_*' --within vfs_fsync_range --graph -f 'duration > 1ms'\n"
	"\n"
	"Usage: functrace [OPTION...] --ip FUNC,... [-- COMMAND...]\n"
	"Traces kernel functions and tracepoints. Every hit on the machine pays a little, in scope or not.\n"
	"\n"
	"Probes   --ip FUNC,...  fentry:[MODULE:]FUNC  fexit:[MODULE:]FUNC  --exclude FUNC,...\n"
	"         --backend auto|fentry|kprobe|kprobe_multi|syscall  --max-functions N  --btf FILE\n"
	"         tracepoint:GROUP:NAME (with its fields)  rawtracepoint:NAME (with its arguments)\n"
	"Listing  -l [PATTERN]  -l 'tracepoint:*:*'   names take * and ?\n";

int main(int argc, char **argv)
{
	return command_main(&(struct command){ "functrace", help, BARE_IS_KERNEL_FUNCTION, false }, argc, argv);
}

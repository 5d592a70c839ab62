#include "symbolize/jit_hints.h"

#include <fnmatch.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

#define MAX_NOTED_PROCESSES 65536

enum runtime {
	JAVA,
	NODE,
};

static const struct runtime_file {
	const char *pattern;
	enum runtime runtime;
} runtime_files[] = {
	{ "libjvm.so", JAVA }, { "node", NODE }, { "nodejs", NODE }, { "node[-0-9]*", NODE }, { "libnode.so*", NODE },
};

void jit_hints_note_file(struct jit_hints *hints, pid_t pid, const char *path)
{
	for (size_t i = 0; i < COUNT_OF(runtime_files) && hints->runtimes.count < MAX_NOTED_PROCESSES; i++)
		if (fnmatch(runtime_files[i].pattern, path_basename(path), 0) == 0)
			*hashmap_slot(&hints->runtimes, &pid, sizeof(pid)) = (void *)&runtime_files[i];
}

void jit_hints_give(struct jit_hints *hints, pid_t pid)
{
	const struct runtime_file *file = hashmap_get(&hints->runtimes, &pid, sizeof(pid));

	if (!file || hints->given >> file->runtime & 1)
		return;
	hints->given |= 1U << file->runtime;
	if (file->runtime == JAVA)
		log_warning("the Java methods of process %d have no names, as it has written no perf map; run "
			    "`jcmd %d Compiler.perfmap` and trace again, or start java with "
			    "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit; whole stacks also need "
			    "-XX:+PreserveFramePointer",
			    pid, pid);
	else
		log_warning("the JavaScript functions of process %d have no names, as it has written no perf map; "
			    "start node with --perf-basic-prof --interpreted-frames-native-stack, or put those in "
			    "NODE_OPTIONS",
			    pid);
}

void jit_hints_free(struct jit_hints *hints)
{
	hashmap_free(&hints->runtimes);
}

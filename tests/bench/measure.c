/*
 * measure FILE COMMAND...: runs it, and writes its milliseconds of wall time and of CPU, and its peak resident MiB.
 * time(1) counts only in hundredths of a second. SIGTERM to this program becomes Ctrl-C to the command.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define PATIENCE_S 90

static volatile pid_t command;

static void end_command(int number)
{
	if (command > 0)
		kill(-command, number == SIGALRM ? SIGKILL : SIGINT);
}

static double milliseconds(struct timeval time)
{
	return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

int main(int argc, char **argv)
{
	FILE *report = argc > 2 ? fopen(argv[1], "we") : NULL;
	struct rusage usage;
	int status;

	if (!report) {
		fputs("usage: measure FILE COMMAND...\n", stderr);
		return 2;
	}
	signal(SIGTERM, end_command);
	signal(SIGALRM, end_command);
	alarm(PATIENCE_S);
	uint64_t start = monotonic_ns();

	command = fork();
	if (command == 0) {
		/* A shell starts its background jobs with SIGINT ignored. */
		signal(SIGINT, SIG_DFL);
		setpgid(0, 0);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		execvp(argv[2], argv + 2);
		perror(argv[2]);
		_exit(127);
	}
	if (command < 0 || wait4(command, &status, 0, &usage) < 0) {
		perror("measure");
		fclose(report);
		return 1;
	}
	fprintf(report, "%.3f %.3f %.3f\n", (double)(monotonic_ns() - start) / 1e6,
		milliseconds(usage.ru_utime) + milliseconds(usage.ru_stime), (double)usage.ru_maxrss / 1024);
	fclose(report);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

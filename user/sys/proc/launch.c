/*
 * The child waits on a socket, not in a stopped state. If the tracer dies first, the child reads the end of the stream
 * and exits. The same socket, closed by a successful exec, carries back the errno of a failed one.
 */
#include "sys/proc/launch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/vec.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define SIGNAL_STATUS_BASE 128

/* The limits, signals and descriptors that the tracer was started with, which the command inherits. */
static struct {
	bool is_known;
	sigset_t blocked, ignored;
	struct rlimit descriptor_limit;
	struct arena arena;
	VEC(int) descriptors; /* ascending */
} inherited;

static void remember_descriptors(void)
{
	DIR *entries = opendir("/proc/self/fd");

	if (!entries) {
		for (int fd = 0; fd <= STDERR_FILENO; fd++)
			vec_push(&inherited.arena, &inherited.descriptors, fd);
		return;
	}
	for (const struct dirent *entry; (entry = readdir(entries));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);
		if (entry->d_name[0] != '.' && fcntl(fd, F_GETFD) == 0)
			vec_push(&inherited.arena, &inherited.descriptors, fd);
	}
	closedir(entries);
}

void launch_prepare_tracer(void)
{
	struct sigaction action;

	if (inherited.is_known)
		return;
	inherited.is_known = true;
	remember_descriptors();
	sigprocmask(SIG_BLOCK, NULL, &inherited.blocked);
	sigemptyset(&inherited.ignored);
	for (int number = 1; number < NSIG; number++)
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&inherited.ignored, number);
	getrlimit(RLIMIT_NOFILE, &inherited.descriptor_limit);

	rlim_t most = inherited.descriptor_limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ most, most });
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* While SIGCHLD is ignored, the kernel reaps children itself, and their exit status is lost. */
	signal(SIGCHLD, SIG_DFL);
}

static int fail_to_run(const char *name, int cause)
{
	error_set(STATUS_BAD_INPUT, "cannot run %s: %s", name, strerror(cause));
	return cause == ENOENT || cause == ENOTDIR ? LAUNCH_NOT_FOUND : LAUNCH_NOT_EXECUTABLE;
}

/* 0, or an errno. */
static int check_runnable(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return errno;
	if (S_ISDIR(status.st_mode))
		return EISDIR;
	return S_ISREG(status.st_mode) && faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? 0 : EACCES;
}

int launch_find_command(const char *name, struct arena *arena, const char **path)
{
	const char *folders = getenv("PATH");
	bool is_denied = false;

	if (strchr(name, '/')) {
		int cause = check_runnable(name);
		*path = name;
		return cause ? fail_to_run(name, cause) : 0;
	}
	char *rest = arena_strdup(arena, folders ? folders : DEFAULT_PATH);
	for (const char *folder; (folder = strsep(&rest, ":"));) {
		*path = arena_printf(arena, "%s/%s", *folder ? folder : ".", name);
		int cause = check_runnable(*path);
		if (!cause)
			return 0;
		is_denied |= cause == EACCES && access(*path, F_OK) == 0;
	}
	if (is_denied)
		return fail_to_run(name, EACCES);
	error_set(STATUS_BAD_INPUT, "%s: command not found", name);
	if (!check_runnable(name))
		error_hint("did you mean ./%s?", name);
	return LAUNCH_NOT_FOUND;
}

static void close_all_but(int first, int last, int kept)
{
	if (kept < first || kept > last) {
		syscall(SYS_close_range, first, last, 0);
		return;
	}
	if (kept > first)
		syscall(SYS_close_range, first, kept - 1, 0);
	if (kept < last)
		syscall(SYS_close_range, kept + 1, last, 0);
}

/* O_CLOEXEC would act too late: while the child waits, its copies of descriptors would keep the probes attached. */
static void close_own_descriptors(int channel)
{
	int next = 0;

	vec_each(fd, &inherited.descriptors) {
		if (*fd > next)
			close_all_but(next, *fd - 1, channel);
		next = *fd + 1;
	}
	close_all_but(next, INT_MAX, channel);
}

__attribute__((noreturn)) static void run_child(int channel, const char *path, char *const argv[])
{
	char go;

	close_own_descriptors(channel);
	setrlimit(RLIMIT_NOFILE, &inherited.descriptor_limit);
	for (int number = 1; number < NSIG; number++)
		signal(number, sigismember(&inherited.ignored, number) == 1 ? SIG_IGN : SIG_DFL);
	sigprocmask(SIG_SETMASK, &inherited.blocked, NULL);
	if (TEMP_FAILURE_RETRY(read(channel, &go, sizeof(go))) == sizeof(go)) {
		/* The path has a slash, so there is no search; but a script without "#!" still gets a shell. */
		execvp(path, argv);
		int cause = errno;
		send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
	}
	_exit(LAUNCH_NOT_FOUND);
}

int launch_start(struct launch *launch, const char *path, char *const argv[])
{
	sigset_t all, before;
	int ends[2];

	launch_prepare_tracer();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_system("cannot start %s: %s", argv[0], strerror(errno));
	/* The tracer's handlers must never run in the child. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid_t pid = fork();
	int cause = errno;
	if (pid == 0) {
		close(ends[0]);
		run_child(ends[1], path, argv);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return fail_system("cannot start %s: %s", argv[0], strerror(cause));
	}
	*launch = (struct launch){ .pid = pid, .channel = ends[0], .name = argv[0] };
	return 0;
}

int launch_release(struct launch *launch)
{
	int cause = 0;

	/* If a signal has ended the child, both calls fail, and launch_wait() tells of it. */
	send(launch->channel, "", 1, MSG_NOSIGNAL);
	ssize_t length = TEMP_FAILURE_RETRY(recv(launch->channel, &cause, sizeof(cause), MSG_WAITALL));
	close(launch->channel);
	launch->channel = -1;
	if (length != sizeof(cause))
		return 0;
	launch_wait(launch);
	int status = fail_to_run(launch->name, cause);
	if (cause == ENOENT)
		error_hint("if the file is there, the interpreter that it names is not");
	return status;
}

void launch_abort(struct launch *launch)
{
	if (launch->pid <= 0 || launch->channel < 0)
		return;
	kill(launch->pid, SIGKILL);
	close(launch->channel);
	launch->channel = -1;
	launch_wait(launch);
}

int launch_wait(struct launch *launch)
{
	pid_t pid = launch->pid;
	int status = 0;

	launch->pid = 0;
	if (pid <= 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return STATUS_REFUSED;
	return WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

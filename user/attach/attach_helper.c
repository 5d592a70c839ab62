#include "attach/attach_helper.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STACK_SIZE (32U << 10)

struct stack {
	_Alignas(16) char bytes[STACK_SIZE];
};

struct call {
	int (*function)(void *);
	void *argument;
	int result;
};

struct keeper {
	int descriptor;
	pid_t parent;
};

/* The child shares our memory, has every signal blocked, and sends no SIGCHLD when it ends. */
static pid_t start_child(int (*body)(void *), void *argument, struct stack *stack, int sharing)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid_t child = clone(body, stack->bytes + sizeof(stack->bytes), CLONE_VM | sharing, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return child;
}

/* True if the child has stopped, and not ended. */
static bool await_child(pid_t child, int options)
{
	int status = 0;

	return TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL | options)) == child && WIFSTOPPED(status);
}

static int run_call(void *argument)
{
	struct call *call = argument;

	/* A kill of the tracer's process group, or of its name, must not reach this process. */
	setpgid(0, 0);
	prctl(PR_SET_NAME, "pk_attach");
	call->result = call->function(call->argument);
	return 0;
}

int attach_helper_call(int (*function)(void *), void *argument)
{
	struct call call = { function, argument, -EINTR };
	struct stack stack;
	pid_t child = start_child(run_call, &call, &stack, CLONE_FILES | CLONE_VFORK);

	if (child < 0)
		return function(argument);
	await_child(child, 0);
	return call.result;
}

/* It runs beside its parent on the same thread-local data, so it makes only bare system calls. */
static int keep(void *argument)
{
	const struct keeper *keeper = argument;

	/* If a group with a stopped member is orphaned, the kernel sends it SIGHUP. So leave the command's group. */
	syscall(SYS_setpgid, 0, 0);
	syscall(SYS_prctl, PR_SET_NAME, "pk_detach");
	/* If the tracer dies now, these are the last references to its other links, so it must not kill us yet. */
	syscall(SYS_close_range, 0, keeper->descriptor - 1, 0);
	syscall(SYS_close_range, keeper->descriptor + 1, INT_MAX, 0);
	syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
	if (syscall(SYS_getppid) == keeper->parent)
		syscall(SYS_kill, syscall(SYS_getpid), SIGSTOP);
	return 0;
}

/*
 * The probe is removed by whoever drops the last reference to its link. A process that is already exiting takes no more
 * signals, so a child keeps that reference and stops itself. We close our copy, and then kill the child.
 */
void attach_helper_close(int descriptor)
{
	/* While a child has its copies of the other descriptors, those must stay open here. */
	static pthread_mutex_t handing_over = PTHREAD_MUTEX_INITIALIZER;
	struct keeper keeper = { descriptor, getpid() };
	struct stack stack;

	pthread_mutex_lock(&handing_over);
	pid_t child = start_child(keep, &keeper, &stack, 0);
	bool is_kept = child > 0 && await_child(child, WUNTRACED);

	if (is_kept)
		close(descriptor);
	pthread_mutex_unlock(&handing_over);
	if (!is_kept) {
		close(descriptor);
		return;
	}
	kill(child, SIGKILL);
	await_child(child, 0);
}

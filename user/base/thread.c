#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static _Noreturn void *run_and_sleep(void *argument)
{
	struct thread *thread = argument;

	thread->run(thread->argument);
	sem_post(&thread->has_returned);
	for (;;)
		pause();
}

int thread_start(struct thread *thread, void (*run)(void *argument), void *argument)
{
	sigset_t blocked, before;

	*thread = (struct thread){ .run = run, .argument = argument };
	sem_init(&thread->has_returned, 0, 0);
	/* A fault can only be handled by the thread that made it. */
	sigfillset(&blocked);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	int cause = pthread_create(&thread->id, NULL, run_and_sleep, thread);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return cause;
}

void thread_await(struct thread *thread)
{
	TEMP_FAILURE_RETRY(sem_wait(&thread->has_returned));
}

#include "attach/looks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"

#define BUFFER_SIZE ((size_t)PK_LOOK_PAGES * PK_PAGE_SIZE)
/* A round's cost is averaged over about this many, so that one slow round does not stop the next few. */
#define COST_MEMORY 16
#define LATE_NS (NS_PER_MS / 2)
#define LONGEST_DELAY_NS (50 * NS_PER_MS)

int looks_attach(struct looks *looks)
{
	struct loader *loader = looks->attacher->loader;

	if (!loader->settings.has_looks)
		return 0;
	int target = libbpf_find_vmlinux_btf_id("task", BPF_TRACE_ITER);
	int program =
		target < 0 ? target : programs_load_for_function(&loader->programs, PROGRAM_LOOK, (uint32_t)target, 0);
	int link = program < 0 ? program : bpf_link_create(program, 0, BPF_TRACE_ITER, NULL);

	if (link < 0)
		return fail_system_hint("use --wall, which is exact but costs more; -v shows the kernel's reason",
					"the kernel refused the task iterator that --wall=sample needs: %s",
					strerror(-link));
	looks->link = link;
	void *buffer = mmap(NULL, BUFFER_SIZE, PROT_READ, MAP_SHARED | MAP_POPULATE, loader->maps.look_buffer, 0);

	if (buffer == MAP_FAILED)
		return fail_to_attach("--wall=sample", errno);
	looks->buffer = buffer;
	/* Newer kernels map these pages only at a fault, which BPF cannot take. */
	for (size_t offset = 0; offset < BUFFER_SIZE; offset += PK_PAGE_SIZE)
		(void)((const volatile char *)buffer)[offset];
	loader->control->looks.buffer = (uintptr_t)buffer;
	return 0;
}

/* Gives 0 or an errno. The program writes nothing, so one read goes through all threads, or to one that it must retry.
 */
static int look_at_all(struct looks *looks, uint64_t weight_ns)
{
	struct loader *loader = looks->attacher->loader;
	int iterator = bpf_iter_create(looks->link), cause;
	char unused;

	if (iterator < 0)
		return -iterator;
	pthread_mutex_lock(&loader->copies_lock);
	loader->control->looks.weight_ns = weight_ns;
	do
		cause = read(iterator, &unused, sizeof(unused)) < 0 ? errno : 0;
	while (cause == EAGAIN);
	pthread_mutex_unlock(&loader->copies_lock);
	close(iterator);
	return cause;
}

/* False if it is told to end first. */
static bool sleep_until(struct looks *looks, uint64_t time_ns)
{
	const struct timespec until = { (time_t)(time_ns / NS_PER_SECOND), (long)(time_ns % NS_PER_SECOND) };

	return sem_clockwait(&looks->must_end, CLOCK_MONOTONIC, &until) != 0;
}

/*
 * Time is cut into windows, and each has one round at a random moment, which so cannot keep step with the program. A
 * window is one period of -F, or more if rounds would otherwise take too much of a CPU.
 */
static void run_rounds(void *argument)
{
	struct looks *looks = argument;
	const struct plan *plan = looks->attacher->plan;
	uint64_t period = plan->schema.profile.sample_ns, start = monotonic_ns(), cost = 0, used = 0;

	/* An ordinary thread may wait for a busy one to sleep, and would then find too many asleep. */
	looks->has_priority = !pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 });
	while (!looks->cause) {
		uint64_t periods = 1 + cost * 1000 / (plan->request->look_permille * period), window = periods * period;
		uint64_t due = start + (uint64_t)((double)window * arc4random() / UINT32_MAX);

		if (!sleep_until(looks, due))
			break;
		uint64_t now = monotonic_ns(), end = MAX(start + window, now);

		/* As when the tracer was stopped. One look must not stand for all that time. */
		if (end - start > window + LONGEST_DELAY_NS) {
			looks->unseen_ns += end - start - window;
			start = end - window;
		}
		looks->late_rounds += now > due + LATE_NS;
		looks->cause = look_at_all(looks, end - start);
		looks->periods += periods;
		looks->rounds++;
		start = end;
		uint64_t used_now = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		cost = (cost * (COST_MEMORY - 1) + used_now - used) / COST_MEMORY;
		used = used_now;
	}
}

int looks_start(struct looks *looks)
{
	if (!looks->link)
		return 0;
	sem_init(&looks->must_end, 0, 0);
	int cause = thread_start(&looks->thread, run_rounds, looks);

	looks->has_thread = !cause;
	return cause ? fail_system_hint("raise the limit with ulimit -u", "cannot start a thread: %s", strerror(cause))
		     : 0;
}

void looks_stop(struct looks *looks)
{
	if (!looks->has_thread)
		return;
	sem_post(&looks->must_end);
	thread_await(&looks->thread);
	looks->has_thread = false;
}

uint64_t looks_missed(const struct looks *looks)
{
	return looks->unseen_ns ? 1 + looks->unseen_ns / looks->attacher->plan->schema.profile.sample_ns : 0;
}

void looks_warn(const struct looks *looks)
{
	const struct request *request = looks->attacher->plan->request;

	if (!looks->rounds)
		return;
	if (looks->cause)
		log_warning("time off the CPU is missing from some point on, as the task iterator failed: %s",
			    strerror(looks->cause));
	if (looks->unseen_ns)
		log_warning(
			"%.2fs of the trace has no time off the CPU, as the tracer was stopped or held up; `missed` "
			"counts the looks",
			(double)looks->unseen_ns / (double)NS_PER_SECOND);
	if (!looks->has_priority && looks->late_rounds * 20 > looks->rounds)
		log_warning("%" PRIu64 " of %" PRIu64 " looks at the threads came late, which favours sleep; let the "
			    "tracer have CAP_SYS_NICE, or use --wall",
			    looks->late_rounds, looks->rounds);
	if (looks->periods > looks->rounds + looks->rounds / 4)
		log_line("Threads off the CPU were sampled at %.0f Hz, to keep that under %g%% of a CPU.",
			 (double)request->frequency * (double)looks->rounds / (double)looks->periods,
			 request->look_permille / 10.0);
}

void looks_close(struct looks *looks)
{
	looks_stop(looks);
	if (looks->link)
		close(looks->link);
	if (looks->buffer)
		munmap(looks->buffer, BUFFER_SIZE);
}

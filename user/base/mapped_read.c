/*
 * Reading a mapped page that lies past the end of its file raises SIGBUS (filemap_fault() in the kernel), and so does
 * an I/O error. Checking the size first leaves a race, and libelf and libdw read mappings of their own. So the
 * handler maps a page of zeros there and lets the read go on: the parsers take zeros as they take any damaged file.
 */
#include "base/mapped_read.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static _Thread_local volatile sig_atomic_t failed_reads;

static void replace_page(int number, siginfo_t *info, void *context)
{
	uintptr_t page_size = getauxval(AT_PAGESZ);
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;
	int saved_errno = errno;

	(void)context;
	if (info->si_code == BUS_ADRERR && mmap(page, page_size, PROT_READ | PROT_WRITE,
						MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
		failed_reads++;
	} else {
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = saved_errno;
}

void mapped_reads_guard(void)
{
	sigset_t bus;

	sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = replace_page, .sa_flags = SA_SIGINFO }, NULL);
	/* The kernel kills a process that faults with the signal blocked. */
	sigemptyset(&bus);
	sigaddset(&bus, SIGBUS);
	pthread_sigmask(SIG_UNBLOCK, &bus, NULL);
}

unsigned mapped_reads_failed(void)
{
	return failed_reads;
}

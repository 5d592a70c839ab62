/*
 * While we hold a read lease (fcntl F_SETLEASE), the kernel's break_lease() makes every open for writing, and every
 * truncate(), wait until we let go, for up to /proc/sys/fs/lease-break-time. An open with O_NONBLOCK fails with EAGAIN
 * instead. Renames, unlinks and readers are not affected, and the lease ends with the process.
 *
 * The kernel tells of a break with a signal of our choice. SIGCONT is the one signal that wakes a stopped process, so a
 * writer does not have to wait for a tracer that was suspended with Ctrl-Z.
 *
 * A lease is refused if the file is open for writing already, if we neither own it nor have CAP_LEASE, and by some file
 * systems. Then inotify tells of a write after the fact. Neither sees a write from another machine, or one to a layer
 * beneath overlayfs, so each check also looks at the file's size and time.
 */
#include "sys/proc/file_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/memory.h"

#define CHUNK_SIZE (128U << 10)
#define TOUCH_CHECKS 25
#define PAUSE_US 2000
/* Long enough for a person to repeat a command that failed. */
#define RETRY_NS (60 * NS_PER_SECOND)

static volatile sig_atomic_t break_descriptor = -1;

static void note_break(int number __attribute__((unused)))
{
	int cause = errno;

	eventfd_write(break_descriptor, 1);
	errno = cause;
}

static int wake_for(const struct file_watcher *watcher, int descriptor)
{
	return epoll_ctl(watcher->ready, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){ .events = EPOLLIN });
}

int file_watcher_open(struct file_watcher *watcher)
{
	sigset_t wanted;

	*watcher =
		(struct file_watcher){ true, epoll_create1(EPOLL_CLOEXEC), eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), -1 };
	if (watcher->ready < 0 || watcher->lease_breaks < 0 || wake_for(watcher, watcher->lease_breaks))
		return -1;
	break_descriptor = watcher->lease_breaks;
	sigaction(SIGCONT, &(struct sigaction){ .sa_handler = note_break, .sa_flags = SA_RESTART }, NULL);
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGCONT);
	pthread_sigmask(SIG_UNBLOCK, &wanted, NULL);
	return 0;
}

void file_watcher_close(struct file_watcher *watcher)
{
	const int descriptors[] = { watcher->ready, watcher->lease_breaks, watcher->writes };

	if (!watcher->is_open)
		return;
	signal(SIGCONT, SIG_DFL);
	break_descriptor = -1;
	for (size_t i = 0; i < COUNT_OF(descriptors); i++)
		if (descriptors[i] >= 0)
			close(descriptors[i]);
	watcher->is_open = false;
}

bool file_watcher_clear(struct file_watcher *watcher)
{
	char events[4096];
	bool was_written = watcher->writes >= 0 && read(watcher->writes, events, sizeof(events)) > 0;

	return eventfd_read(watcher->lease_breaks, &(eventfd_t){ 0 }) == 0 || was_written;
}

/* If this fails too, the checks that are made now and then still see a write. */
static void watch_for_writes(struct file_watcher *watcher, int fd)
{
	char path[32];

	if (watcher->writes < 0) {
		watcher->writes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
		(void)wake_for(watcher, watcher->writes);
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	inotify_add_watch(watcher->writes, path, IN_MODIFY | IN_CLOSE_WRITE);
}

/* Fails with EAGAIN while a writer has the file open or waits to, even if we have a lease already. */
static bool request_lease(struct file_watch *watch)
{
	/* The end of a lease resets the signal to SIGIO, which would kill us. */
	bool is_granted = fcntl(watch->fd, F_SETSIG, SIGCONT) == 0 && fcntl(watch->fd, F_SETLEASE, F_RDLCK) == 0;

	watch->refusal = is_granted ? 0 : errno;
	watch->has_lease |= is_granted;
	return is_granted;
}

/* Closing the descriptor would not do, as a mapping or a child's copy of it keeps the lease alive. */
void file_watch_release(struct file_watch *watch)
{
	if (watch->has_lease)
		fcntl(watch->fd, F_SETLEASE, F_UNLCK);
	watch->has_lease = false;
}

static uint32_t checksum_of(const struct file_watch *watch)
{
	unsigned char *chunk = xcalloc(1, CHUNK_SIZE);
	uLong checksum = 0;
	ssize_t size;

	for (uint64_t done = 0;
	     (size = pread(watch->fd, chunk, MIN(CHUNK_SIZE, watch->length - done), (off_t)done)) > 0;
	     done += (uint64_t)size)
		checksum = crc32(checksum, chunk, (uInt)size);
	free(chunk);
	return (uint32_t)checksum;
}

void file_watch_start(struct file_watcher *watcher, struct file_watch *watch, int fd, uint64_t length)
{
	*watch = (struct file_watch){ .fd = fd, .length = length };
	if (!request_lease(watch))
		watch_for_writes(watcher, fd);
	fstat(fd, &watch->status);
	watch->checksum = checksum_of(watch);
}

/* Any write changes the ctime, and no program can set it back. */
static bool was_touched(const struct file_watch *watch, struct stat *now)
{
	const struct stat *then = &watch->status;

	return fstat(watch->fd, now) == 0 &&
	       (now->st_size != then->st_size || now->st_ctim.tv_sec != then->st_ctim.tv_sec ||
		now->st_ctim.tv_nsec != then->st_ctim.tv_nsec);
}

bool file_watch_has_changed(struct file_watch *watch)
{
	struct stat now;

	if (!was_touched(watch, &now))
		return false;
	if (checksum_of(watch) != watch->checksum)
		return true;
	watch->status = now;
	return false;
}

/* touch(1) opens with O_NONBLOCK, and when that fails, sets the times by name and is done. */
static bool is_touched_soon(const struct file_watch *watch)
{
	struct stat now;

	for (int check = 0; check < TOUCH_CHECKS; check++) {
		if (was_touched(watch, &now))
			return true;
		usleep(PAUSE_US);
	}
	return false;
}

/* After a lease break: takes a new lease and returns true if the opener only set the file's times, as touch does. */
static bool renew_lease(struct file_watch *watch)
{
	if (!request_lease(watch))
		return false;
	/* No writer is waiting, so the open had O_NONBLOCK and failed. Stay out of the way of its retry. */
	if (!is_touched_soon(watch)) {
		watch->quiet_ns = monotonic_ns() + RETRY_NS;
		return false;
	}
	if (!request_lease(watch))
		return false;
	/* The kernel keeps FL_UNLOCK_PENDING on a lease that was broken, so it must be dropped and taken anew. */
	file_watch_release(watch);
	return request_lease(watch);
}

enum file_news file_watch_check(struct file_watch *watch)
{
	if (watch->has_lease && fcntl(watch->fd, F_GETLEASE) != F_RDLCK && !renew_lease(watch))
		return FILE_IS_OPENED;
	if (watch->refusal == EAGAIN)
		(void)request_lease(watch);
	return file_watch_has_changed(watch) ? FILE_IS_CHANGED : FILE_IS_SAME;
}

enum file_news file_watch_resume(struct file_watch *watch)
{
	struct stat now;

	if ((monotonic_ns() < watch->quiet_ns && !was_touched(watch, &now)) || !request_lease(watch))
		return FILE_IS_OPENED;
	watch->quiet_ns = 0;
	/* A write within the same tick of the clock leaves the times alone, so they are not trusted here. */
	if (checksum_of(watch) == watch->checksum) {
		fstat(watch->fd, &watch->status);
		return FILE_IS_SAME;
	}
	file_watch_release(watch);
	return FILE_IS_CHANGED;
}

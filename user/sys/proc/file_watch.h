/* Reports a write to a file: before it happens if the kernel grants a lease, and otherwise soon after. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* One for the process. A zeroed one is not yet open. */
struct file_watcher {
	bool is_open;
	int ready; /* readable when file_watch_check() may report a write; also call that periodically */
	int lease_breaks, writes;
};

/* -1, with errno set. It takes over SIGCONT. */
int file_watcher_open(struct file_watcher *watcher);
void file_watcher_close(struct file_watcher *watcher);
/* Call it before a round of checks. Says whether `ready` was readable. */
bool file_watcher_clear(struct file_watcher *watcher);

struct file_watch {
	int fd;		 /* read-only, and the caller's */
	uint64_t length; /* of the part at its start that matters */
	uint32_t checksum;
	struct stat status;
	bool has_lease;
	int refusal;	   /* the errno of the last request for a lease */
	uint64_t quiet_ns; /* no lease is taken before then, so that an open that it made fail can be retried */
};

enum file_news {
	FILE_IS_SAME,
	FILE_IS_OPENED, /* for writing, or about to be */
	FILE_IS_CHANGED,
};

void file_watch_start(struct file_watcher *watcher, struct file_watch *watch, int fd, uint64_t length);
/* After any result but FILE_IS_SAME, a writer may be waiting for file_watch_release(). */
enum file_news file_watch_check(struct file_watch *watch);
/* Whether the contents differ from those at the start. */
bool file_watch_has_changed(struct file_watch *watch);
void file_watch_release(struct file_watch *watch);
/* For a file that was released. With FILE_IS_SAME, the writer has gone and the lease is back. */
enum file_news file_watch_resume(struct file_watch *watch);

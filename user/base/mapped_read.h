/* Surviving a mapped file that is truncated, or that its file system can no longer read. */
#pragma once

/* From now on such a page reads as zeros, in any mapping. Call it on each thread that reads one, before it does. */
void mapped_reads_guard(void);
/* How many pages this thread has lost so far. If that grew during some work, the work's result is not to be used. */
unsigned mapped_reads_failed(void);

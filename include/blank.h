/*
 * A raw tracepoint's link has no cookie before Linux 6.10. So each tracepoint's site gets its own copy of the program,
 * with a constant filled in: the site's index in its low half, and these flags in its high half.
 */
#pragma once

/* What stands in the template where the constant goes. */
#define PK_BLANK 0x706b626c616e6b21ULL

/* The program's argument is the trace event's record, not the raw tracepoint's arguments. */
#define PK_TRACEPOINT_HAS_RECORD (1ULL << 32)
/* The hit belongs to the task that is its first argument. */
#define PK_TRACEPOINT_FOR_WOKEN_TASK (1ULL << 33)
/* It can fire while one of our own programs holds a lock. */
#define PK_TRACEPOINT_UNDER_LOCK (1ULL << 34)
/* From here up, a bit for each word of the argument that the site reads. The kernel refuses a read past its end. */
#define PK_TRACEPOINT_WORDS_SHIFT 40

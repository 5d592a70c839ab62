/*
 * The file that -o names. A trace can fail at any step of its start, up to the exec of its command, and must then
 * leave the path as it found it. So the path is checked first, and emptied only once there is something to put there.
 */
#pragma once

#include <stdbool.h>

struct output_file {
	char *path;
	int fd;		   /* -1 while the file does not exist */
	bool is_untouched; /* a regular file that has not been emptied yet, or none at all */
	bool is_new;	   /* we created it */
};

/* Fails unless the path can be written to. A FIFO waits here for its reader. */
int output_file_open(struct output_file *file, const char *path);
/* Creates it if it is missing. This and the next give 0 or an errno. */
int output_file_create(struct output_file *file);
/* Creates or empties it, the first time. */
int output_file_begin(struct output_file *file);
/* Removes a new file that was never begun. The caller closes `fd`, afterwards. */
void output_file_release(struct output_file *file);

/* Gives back the memory that start-up used, and that would otherwise count as ours for the whole trace. */
#pragma once

/* Free heap, and the program's constants, such as capstone's tables. What is used again comes back. */
void release_unused_pages(void);

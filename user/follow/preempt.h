/* Gives a held thread a context switch, for the reason in planner/thread_pointer.h. */
#pragma once

/* Runs a thread of ours on that CPU, and waits a moment for it. A real-time thread there does not give way. */
void preempt_cpu(unsigned cpu);

/* Samples on the CPU, and time off it. */
#pragma once

void sampling_flush_waits(int spans, int flush_program);

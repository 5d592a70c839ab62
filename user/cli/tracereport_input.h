/* Opens the part of a recording that a command line names, and tells the user what it covers and what it lacks. */
#pragma once

#include "cli/tracereport.h"

/* `query` has only `detail`, `step_ns` and `timeline` set. Close the recording even if this fails. */
int report_input_open(struct tracereport_options *options, const struct report_input *input,
		      struct recording_query query, struct recording_source *recording);
/* For output_check(). */
unsigned report_input_content(const struct recording_source *recording);
/* "cpu-clock in process 4121 (postgres) on db1" */
const char *report_input_title(const struct recording_source *recording, struct arena *arena);
/* These go to standard error. `lead` starts the first line. */
void report_input_tell_coverage(const struct recording_source *recording, const char *lead, struct arena *arena);
void report_input_tell_losses(const struct recording_source *recording, const struct summary *summary,
			      struct arena *arena);

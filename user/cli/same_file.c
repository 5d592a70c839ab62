#include "cli/same_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

int check_output_spares(const char *output_path, const char *recording_path)
{
	struct stat output, recording;

	if ((output_path ? stat(output_path, &output) : fstat(STDOUT_FILENO, &output)) ||
	    stat(recording_path, &recording) || output.st_dev != recording.st_dev || output.st_ino != recording.st_ino)
		return 0;
	return fail_input_hint("send the report to another file", "the report would overwrite the recording %s",
			       recording_path);
}

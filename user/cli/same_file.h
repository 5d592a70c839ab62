/* Keeps a report from being written over the recording that it belongs to. */
#pragma once

/* Fails if the file of -o, or else standard output, is that recording. */
int check_output_spares(const char *output_path, const char *recording_path);

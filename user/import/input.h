/* SPDX-License-Identifier: GPL-2.0 */
/* The bytes of a recording: a perf.data file, a pipe, or the folder of perf record --threads. */
#ifndef SEP_IMPORT_INPUT_H
#define SEP_IMPORT_INPUT_H

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"

struct perfdata_input {
	const char *path;		/* for messages */
	bool is_folder;
	uint64_t mtime;			/* in nanoseconds: the recording had ended by then */
	uint64_t btime;			/* when its first file was made, or NEVER */

	ARRAY(struct bytes) files;	/* the first has the header; the others, only records */
};

/* Whether the regular file or folder @fd is perf's, by its first bytes. */
bool perfdata_recognize(int fd);
bool perfdata_is_at(const char *path);

/*
 * Copies the pipe @fd into a nameless temporary file, and returns that. It stops early if the data
 * is neither perf's nor a .tb7 file.
 */
int perfdata_spool(int fd, const char *path, struct error *err);

/* Maps what perfdata_recognize() has accepted. Unmap it even if this fails. */
int perfdata_map(struct perfdata_input *input, int fd, const char *path, struct error *err);
void perfdata_unmap(struct perfdata_input *input);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a result file of what perf record wrote. docs/perf-data.md says what is read. */
#ifndef SEP_IMPORT_IMPORT_H
#define SEP_IMPORT_IMPORT_H

#include "import/input.h"

struct perfdata_request {
	const char *const *search_dirs;	/* ends in NULL, or is NULL */
	bool names_only;		/* as in struct symbolizer; the result is not kept */
};

/* @fd is empty, and open to read and write. */
int perfdata_import(const struct perfdata_input *input, struct perfdata_request request, int fd,
		    struct error *err);

/* The same for the file or folder @from. Returns the result as a file in memory, or -1. */
int perfdata_convert(int from, const char *path, struct perfdata_request request,
		     struct error *err);

#endif

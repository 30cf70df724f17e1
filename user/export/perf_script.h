/* SPDX-License-Identifier: GPL-2.0 */
/* Samples as the lines that "perf script -F FIELDS --show-mmap-events" prints. */
#ifndef SEP_EXPORT_PERF_SCRIPT_H
#define SEP_EXPORT_PERF_SCRIPT_H

#include <stdbool.h>

#include "base/error.h"

/* Refuses an unknown field (STATUS_USAGE). */
int script_check(const char *fields, struct error *err);

/* Reads the result file @fd, whose name is @path, and writes the lines to @out, a descriptor. */
int script_write(int fd, const char *path, const char *fields, bool native, int out,
		 struct error *err);

#endif

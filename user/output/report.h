/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_OUTPUT_REPORT_H
#define SEP_OUTPUT_REPORT_H

#include <stdio.h>

#include "base/error.h"

struct report_request {
	const char *kind;	/* "summary", "hotspots", ... */
	const char *format;	/* "text", "csv" or "json"; NULL for text */
	const char *path;
};

/* Refuses an unknown kind or format (STATUS_USAGE) without touching the file. */
int report_check(const struct report_request *request, struct error *err);

/* Writes the report to @out, and the file's warnings to stderr. */
int report_write(const struct report_request *request, FILE *out, struct error *err);

/*
 * What ends a collection: the file's name, its sample count, any loss or
 * throttling, and the top functions or the reason that there are none. The
 * recorder's notices are left out, since the collector has printed them.
 */
int report_closing(int fd, const char *path, FILE *out, struct error *err);

#endif

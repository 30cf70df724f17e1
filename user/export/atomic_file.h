/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where -out sends a report or an export. A file appears whole or not at all, with
 * mode 0600 and the rights of whoever ran sudo, and never in the place of a .tb7 file
 * or of what perf recorded.
 */
#ifndef SEP_EXPORT_ATOMIC_FILE_H
#define SEP_EXPORT_ATOMIC_FILE_H

#include <stdio.h>

#include "sys/credentials.h"

struct atomic_file {
	FILE *out;
	const char *path;
	char *target, *partial;		/* NULL for stdout, a pipe or a device */
	const struct atomic_file *outer;	/* that was unfinished when this was opened */
	struct credentials owner;
};

/* "-" is stdout. One can be open at a time, and @path must outlive it. */
int atomic_file_open(struct atomic_file *destination, const char *path, struct error *err);

/* Keeps what was written if @result is 0. Returns @result, or -1 if the writing failed. */
int atomic_file_close(struct atomic_file *destination, int result, struct error *err);

#endif

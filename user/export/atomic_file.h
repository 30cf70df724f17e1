/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where -out sends a report or an export. A file appears whole or not at all, with
 * mode 0600 and the rights of whoever ran sudo, and never in the place of a .tb7 file.
 */
#ifndef SEP_EXPORT_DESTINATION_H
#define SEP_EXPORT_DESTINATION_H

#include <stdio.h>

#include "collect/identity.h"

struct destination {
	FILE *out;
	const char *path;
	char *target, *partial;		/* NULL for stdout, a pipe or a device */
	struct identity owner;
};

/* "-" is stdout. One can be open at a time, and @path must outlive it. */
int destination_open(struct destination *destination, const char *path, struct error *err);

/* Keeps what was written if @result is 0. Returns @result, or -1 if the writing failed. */
int destination_close(struct destination *destination, int result, struct error *err);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf.data has no place for the names of user code, and script functions are in no binary. So
 * their names go in an ELF file beside it, which perf takes for the binary that ran.
 */
#ifndef SEP_EXPORT_PERF_SCRIPTS_H
#define SEP_EXPORT_PERF_SCRIPTS_H

#include "export/export.h"

struct perf_scripts {
	char *path;		/* absolute; NULL if there is no such file */
	char *build_id;		/* in hexadecimal */
};

/* Writes the file if the export has script functions, and has a path for it to go beside. */
int perf_scripts_write(struct perf_scripts *scripts, const struct export *export,
		       struct error *err);
void perf_scripts_free(struct perf_scripts *scripts);

#endif

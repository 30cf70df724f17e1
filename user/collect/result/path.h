/* SPDX-License-Identifier: GPL-2.0 */
/* The names of result files. */
#ifndef SEP_COLLECT_RESULT_PATH_H
#define SEP_COLLECT_RESULT_PATH_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define RESULT_SUFFIX	".tb7"
/* In the folder of -r: a collection's file, and that of each rank under -trace-mpi. */
#define RESULT_FILE	"result.tb7"
#define RANK_PREFIX	"rank."
#define PERF_FILE	"perf.data"

/* NAME.tb7, unless NAME ends so. To be freed. */
char *result_file_path(const char *name);

/* @name with %h as @host (NULL for this one), %p as @pid and %% as %. To be freed. */
char *result_file_expand(const char *name, const char *host, pid_t pid);

/*
 * The newest .tb7 file in the current folder, or result of -r in a folder there. Without any, it is
 * perf.data if that exists. To be freed; or NULL.
 */
char *result_file_newest(void);

/* A hash of the host and the absolute path, so the same for every spelling of @path. */
uint64_t result_file_tag(const char *path);

/* Whether it is locked, as a running collection keeps its file. */
bool result_file_is_being_written(const char *path);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The names of result files. */
#ifndef SEP_COLLECT_RESULT_PATH_H
#define SEP_COLLECT_RESULT_PATH_H

#include <glob.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "sys/job.h"

#define RESULT_SUFFIX	".tb7"
/* In the folder of -r: a collection's file, and that of each rank of a job. */
#define RESULT_FILE	"result.tb7"
#define RANK_PREFIX	"rank."
#define PERF_FILE	"perf.data"

/* NAME.tb7, unless NAME ends so. To be freed. */
char *result_file_path(const char *name);

/* @name without that ending. To be freed. */
char *result_file_stem(const char *name);

/* Whether @name has % and then @letter. */
bool result_file_expands(const char *name, char letter);
/*
 * @name with %h as @host (NULL for this one), %p as @pid, %r as @rank and %% as %. If another rank
 * could get the same, ".rank.N" is added. To be freed.
 */
char *result_file_expand(const char *name, const char *host, pid_t pid,
			 const struct job_rank *rank);
/* The first free name for a result that was given none. To be freed. */
char *result_file_unnamed(const struct job_rank *rank);

/* Fills an empty @found with the results that a report looks among if none is named. */
void result_files_here(glob_t *found);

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

/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the files of all the ranks of one job, among those of other jobs and collections. */
#ifndef SEP_CLI_JOB_FILES_H
#define SEP_CLI_JOB_FILES_H

#include "base/array.h"

/* One that is all zeroes is empty. */
struct job_files {
	ARRAY(char *) paths;	/* the newest file of each rank, in order of rank */
	size_t nr_others;	/* that the name fits too, and that are left out */
};

/* Each is false, and adds nothing, if the result that is meant is not a rank's. */

/* The job of the newest result here. */
bool job_files_newest(struct job_files *files);
/* The last job that was given @name as its -r or, unless it @is_folder, as its -out. */
bool job_files_named(struct job_files *files, const char *name, bool is_folder);
/* The job in @folder, whose other ranks have the folders beside it. */
bool job_files_beside(struct job_files *files, const char *folder);

void job_files_free(struct job_files *files);

#endif

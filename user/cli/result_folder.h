/* SPDX-License-Identifier: GPL-2.0 */
/* VTune's -r: results in folders, their numbering, and the ranks of an MPI job. */
#ifndef SEP_CLI_RESULT_FOLDER_H
#define SEP_CLI_RESULT_FOLDER_H

#include "cli/translation.h"

/* Appends a plain word. For a report, the name of a job becomes its files. Returns 0. */
int result_folder_add_word(struct translation *line, const char *word);

/* Appends the file of -r, as -out or to be read. Without @creates, no folder is made. */
int result_folder_add(struct translation *line, bool creates, struct error *err);

#endif

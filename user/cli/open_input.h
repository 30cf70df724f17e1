/* SPDX-License-Identifier: GPL-2.0 */
/* Opens a recording that is to be read, of sep's or perf's: a file, a folder or a pipe. */
#ifndef SEP_CLI_OPEN_INPUT_H
#define SEP_CLI_OPEN_INPUT_H

#include "base/error.h"

/* "-" is stdin. A pipe is read to its end, and the descriptor is then of a copy. */
int input_open(const char *path, struct error *err);

/* To name what is made from @path: "run" for run.tb7 or run.data. To be freed. */
char *input_stem(const char *path);

#endif

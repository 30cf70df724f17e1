/* SPDX-License-Identifier: GPL-2.0 */
/* Rewrites a command line that has VTune's or perf's words, or loose ones, in sep's own. */
#ifndef SEP_CLI_TRANSLATE_H
#define SEP_CLI_TRANSLATE_H

#include "cli/translation.h"

/*
 * Also parses the new line into @options, and creates the folder of -r. Both @line and @options,
 * which starts as all zeroes, are to be freed even if this fails.
 */
int translate(struct translation *line, char **argv, struct options *options, struct error *err);

#endif

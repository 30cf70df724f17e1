/* SPDX-License-Identifier: GPL-2.0 */
/* perf's commands and options. Those that are rows of option_rows.h are declared from there. */
#ifndef SEP_CLI_PERF_COMPAT_H
#define SEP_CLI_PERF_COMPAT_H

#include "cli/translation.h"

rewrite_fn perf_sort, perf_stacks;

/* Appends the event for a period (-c) that was given without one. */
int perf_add_period(struct translation *line, struct error *err);

/* With perf, a program beside a target or beside -C only says how long to collect. */
void perf_settle_target(struct translation *line);

/* If @words begin with a command that has no dash, such as "record": sep's words for it. */
const char *perf_command_for(struct translation *line, char **words);
/* Fills @respelled with @command and the rest of @words. It fails if one clashes with ours. */
int perf_respell(struct translation *line, struct word_list *respelled, char **words,
		 const char *command, struct error *err);

/* Betters the message in @err about the unknown option @word, if it is perf's. Returns -1. */
int perf_explain_unknown(const char *word, struct error *err);

#endif

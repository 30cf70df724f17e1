/* SPDX-License-Identifier: GPL-2.0 */
/* sep's command line, split into a command and options. */
#ifndef SEP_CLI_OPTIONS_H
#define SEP_CLI_OPTIONS_H

#include <stdbool.h>

#include "base/array.h"
#include "cli/args.h"

enum option {
	CMD_NONE,
#define CMD_ROW(id, ...) id,
#define OPT_ROW(id, ...) id,
#include "cli/option_rows.h"
	NR_OPTIONS
};

/* Ends in NULL, unless it is empty. */
struct word_list {
	const char **items;
	size_t count, capacity;
};

struct options {
	enum option command;
	const char *names[NR_OPTIONS];	/* as typed; NULL if not given */
	const char *values[NR_OPTIONS];	/* with -report and -export, CMD_MARK's is a filter */
	struct word_list lists[NR_OPTIONS];	/* every value of an option that can repeat */
	char *events;			/* every -ec, joined */
	struct word_list words;		/* files and the like */
	size_t words_before_versus;
	char **program;			/* what follows "--" */
	char **argv;
	const struct remote_sink *remote;	/* if "sep -serve" runs the command */
};

extern const struct arg_option option_table[NR_OPTIONS];

int options_parse(struct options *options, char **argv, struct error *err);
void options_free(struct options *options);

/* keywords_find() for an option that has keywords. */
int options_keyword(const struct options *options, enum option id, struct error *err);
/* Leaves @ns alone if the option was not given. */
int options_seconds(const struct options *options, enum option id, uint64_t *ns, struct error *err);
/* An option that was given, and that a report or an export with these @flags cannot take; or 0. */
enum option options_unsuited(const struct options *options, unsigned int flags);

#endif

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
	char *metrics;			/* likewise */
	struct word_list words;		/* files and the like */
	size_t words_before_versus;
	char **program;			/* what follows "--" */
	char **argv;
	const struct remote_sink *remote;	/* if "sep -serve" runs the command */
	const struct word_list *notes;	/* optional: what translate() has to tell the user */
	const char *folder;		/* optional: the -r that it turned into -out */
	const char *rewritten;		/* optional: the line that it made, to show */
};

extern const struct arg_option option_table[NR_OPTIONS];

/* -start, -count or -top */
bool command_collects(enum option command);
/* -report or -export */
bool command_reads(enum option command);
/* Whether @other is the command if both are given: -count over -start, a report over -mark. */
bool command_yields_to(enum option command, enum option other);
/* Refuses the option @id, typed as @name, unless it goes with @command, typed as @command_name. */
int option_check_command(enum option id, const char *name, enum option command,
			 const char *command_name, struct error *err);

/* Keeps the NULL at the end. */
void word_list_add(struct word_list *list, const char *word);

/* It takes only sep's own words: see translate(). */
int options_parse(struct options *options, char **argv, struct error *err);
void options_free(struct options *options);

/* keywords_find() for an option that has keywords. */
int options_keyword(const struct options *options, enum option id, struct error *err);
/* Leaves @ns alone if the option was not given. */
int options_seconds(const struct options *options, enum option id, uint64_t *ns, struct error *err);
/* An option that was given, and that a report or an export with these @flags cannot take; or 0. */
enum option options_unsuited(const struct options *options, unsigned int flags);

#endif

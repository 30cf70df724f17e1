/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Splits a command line: one dash or two, "-opt value" or "-opt=value". Unlike
 * getopt_long_only() it takes no abbreviations, so a new option never changes
 * what an old script means. The error for an unknown one names the nearest.
 */
#ifndef SEP_CLI_ARGS_H
#define SEP_CLI_ARGS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/keywords.h"

/* Its id is its index in the table, whose row 0 is empty. */
struct arg_option {
	const char *names[2];
	/* What -help calls its value, or NULL for none. One in brackets may be left out. */
	const char *value;
	const char *help;
	const struct keywords *keywords;	/* the values that it takes, or NULL */
	const char *heading;			/* of the part of -help that it begins */
	const char *topic;			/* of -help, for it and the rows below */
	const char *attached;	/* a pattern for the values that may follow its letter at once */

	size_t most_words;	/* of a command: how many files and the like it takes */
	uint32_t commands;	/* of an option: those that it goes with, as a bit for each */
	bool repeats;
	bool foreign;		/* another tool's, which translate() replaces */
	const char *means;	/* the option that replaces it, if that is all there is to do */
	/* REPORT_* flags that a report or an export must have to go with it, and must not. */
	unsigned int needs, barred_by;
};

struct args {
	const struct arg_option *options;
	int count;
	char **next;		/* starts as argv + 1 */
	char **line;		/* optional: argv + 1, to show the line as it should be */
	const char *name;	/* of the option just read */
	const char *value;	/* its value, the plain word, or NULL */
};

enum {
	ARGS_END	= 0,
	ARGS_ERROR	= -1,
	ARGS_WORD	= -2,	/* not an option */
	ARGS_REST	= -3,	/* "--": args->next is what follows it */
};

/* The id of the next option, or one of ARGS_*. */
int args_next(struct args *args, struct error *err);

/* Grows *@line, a command line to show, which is NULL at first and is to be freed. */
void args_append_word(char **line, const char *word);

/* Prints the rows of @topic, or with NULL all, under the headings. completion.bash reads this. */
void args_print_help(const struct arg_option *options, int count, const char *topic);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Splits a command line: one dash or two, "-opt value" or "-opt=value". Unlike
 * getopt_long_only() it takes no abbreviations, so a new option never changes
 * what an old script means.
 */
#ifndef SEP_CLI_ARGS_H
#define SEP_CLI_ARGS_H

#include "base/error.h"

enum arg_value {
	ARG_NONE,
	ARG_REQUIRED,
	ARG_OPTIONAL,	/* the next word, unless it starts with a dash */
};

struct arg_option {
	const char *name;	/* NULL ends a table; rows with one id are aliases */
	int id;			/* above 0 */
	enum arg_value value;
};

struct args {
	const struct arg_option *options;
	char **next;		/* starts as argv + 1 */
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

#endif

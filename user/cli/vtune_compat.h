/* SPDX-License-Identifier: GPL-2.0 */
/* VTune's spellings of our commands. */
#ifndef SEP_CLI_VTUNE_COMPAT_H
#define SEP_CLI_VTUNE_COMPAT_H

#include "base/array.h"
#include "cli/options.h"

/* The collection's file, in the folder of -r. */
#define RESULT_FILE "result.tb7"

struct translation {
	struct word_list words;		/* the new command line */
	bool changed, collects, passes_thru;
	const char *folder;

	ARRAY(char *) made;		/* the words that were allocated here */
};

/* Gives the same command in sep's own words. @out is to be freed even if this fails. */
int vtune_translate(struct translation *out, char **argv, struct error *err);
void vtune_free(struct translation *out);

#endif

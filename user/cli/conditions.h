/* SPDX-License-Identifier: GPL-2.0 */
/* -filter FIELD=NAME and FIELD!=NAME */
#ifndef SEP_CLI_CONDITIONS_H
#define SEP_CLI_CONDITIONS_H

#include "cli/options.h"
#include "profile/filter.h"

TAGGED_ARRAY(conditions, struct filter_condition);

/* The names point into @options. */
int conditions_read(struct conditions *conditions, const struct options *options,
		    struct error *err);

/* Whether any is on a function, a module or the like. */
bool conditions_choose_code(const struct options *options);

#endif

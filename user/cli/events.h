/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a collection's request that have files of their own. */
#ifndef SEP_CLI_START_H
#define SEP_CLI_START_H

#include "cli/options.h"
#include "collect/request.h"

/* Leaves @ns alone if the option was not given. */
int read_seconds(const struct options *options, enum option id, uint64_t *ns, struct error *err);

/* What to count. It may set the stacks that an analysis takes by default. */
int read_events(const struct options *options, struct request *request, struct error *err);

/* Where the result goes. */
int read_delivery(const struct options *options, struct request *request, struct error *err);

#endif

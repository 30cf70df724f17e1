/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_CLI_EVENTS_H
#define SEP_CLI_EVENTS_H

#include "cli/options.h"
#include "source/request.h"

/* What to count. It may set the stacks that an analysis takes by default. */
int read_events(const struct options *options, struct request *request, struct error *err);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_CLI_METRICS_H
#define SEP_CLI_METRICS_H

#include "cli/options.h"
#include "source/request.h"

/* Reads -metrics, and adds their events to the request's. @has_target: tasks are counted. */
int read_metrics(const struct options *options, struct request *request, bool has_target,
		 struct error *err);

#endif

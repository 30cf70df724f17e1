/* SPDX-License-Identifier: GPL-2.0 */
/* -no-pmu, -all-user and -all-kernel, which apply to all of a collection's events. */
#ifndef SEP_CLI_EVENT_LIMITS_H
#define SEP_CLI_EVENT_LIMITS_H

#include "cli/options.h"
#include "source/request.h"

int limit_events(const struct options *options, struct request *request, struct error *err);

#endif

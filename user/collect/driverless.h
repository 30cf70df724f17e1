/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_COLLECT_DRIVERLESS_H
#define SEP_COLLECT_DRIVERLESS_H

#include "collect/perfevent.h"
#include "collect/source.h"

/* Samples @targets, or without any as much of the system as @rights allow. */
struct source *driverless_open(const struct request *request, const struct event_list *events,
			       const struct perf_rights *rights, const struct pids *targets,
			       struct error *err);

#endif

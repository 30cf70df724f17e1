/* SPDX-License-Identifier: GPL-2.0 */
/* One collection: its start, its loop of polling, draining and flushing, and its end. */
#ifndef SEP_COLLECT_SESSION_H
#define SEP_COLLECT_SESSION_H

#include "source/request.h"

/* Runs -start, -count or -top to its end. */
int collect_run(const struct request *request, struct error *err);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SEP_COLLECT_REFUSAL_H
#define SEP_COLLECT_REFUSAL_H

#include "collect/holders.h"
#include "events/events.h"

/* Puts the driver's reason for refusing an engine into words. Returns -1. */
int refusal_describe(const struct sep_refusal *refusal, const char *engine,
		     const struct sep_info *info, const struct event_list *events,
		     const struct holders *holders, struct error *err);

/* "the PMU is in use", and by whom. Returns -1. */
int refusal_busy(const struct holders *holders, struct error *err);

#endif

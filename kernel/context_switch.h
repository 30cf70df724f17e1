/* SPDX-License-Identifier: GPL-2.0 */
/* SEP_EVENT_SWITCH, for off-CPU analysis: records of each switch out, wake-up and switch in. */
#ifndef SEP_CONTEXT_SWITCH_H
#define SEP_CONTEXT_SWITCH_H

#include "collection.h"

/* No-ops for a collection without that event. After the unwatch, synchronize the tracepoints. */
int sep_context_switch_watch(struct sep_collection *col, struct sep_refusal *refusal);
void sep_context_switch_unwatch(struct sep_collection *col);

#endif

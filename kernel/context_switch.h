/* SPDX-License-Identifier: GPL-2.0 */
/* SEP_EVENT_SWITCH: tasks as they leave a CPU, are woken, and get one again. */
#ifndef SEP_SWITCHES_H
#define SEP_SWITCHES_H

#include "collection.h"

/* These do nothing for a collection without that event. sep_hooks_wait() must follow the last. */
int sep_switches_watch(struct sep_collection *col, struct sep_refusal *refusal);
void sep_switches_unwatch(struct sep_collection *col);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* -nb: the collection goes on in a child, and the command returns once it has begun. */
#ifndef SEP_COLLECT_BACKGROUND_H
#define SEP_COLLECT_BACKGROUND_H

#include "base/error.h"

/*
 * Returns only in the child, with a descriptor for background_ready(). The parent exits 0 at that
 * call, or else with the child's status.
 */
int background_enter(struct error *err);
void background_ready(int parent);

#endif

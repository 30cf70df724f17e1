/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a launched program leaves running. We are the subreaper of its descendants, so one
 * that loses its parent becomes our child and not init's, whatever the engine has recorded.
 */
#ifndef SEP_COLLECT_ORPHANS_H
#define SEP_COLLECT_ORPHANS_H

#include "collect/request.h"

struct orphans {
	struct pids strangers;	/* children that the process had before it became sep */
};

/* Before the program is forked. */
void orphans_adopt(struct orphans *orphans);
/* Those that run, without their descendants. */
void orphans_list(const struct orphans *orphans, struct pids *found);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* sep -snapshot, as the collection does it: a child saves what there is, and answers the client. */
#ifndef SEP_COLLECT_FLIGHT_SNAPSHOT_H
#define SEP_COLLECT_FLIGHT_SNAPSHOT_H

#include "collect/flight/recorder.h"
#include "collect/result/spool.h"
#include "sys/control.h"

#define SNAPSHOTS_AT_ONCE 4

struct snapshots {
	pid_t children[SNAPSHOTS_AT_ONCE];	/* 0 where there is none */
};

void snapshot_take(struct snapshots *snapshots, struct pipeline *pipeline, struct flight *flight,
		   const struct result_file *file, struct control_request *request);
/* Of a collection that has ended: a copy of the result that is waiting to be written. */
void snapshot_take_result(const struct result_file *file, struct control_request *request);
/* Returns whether any are still at work. */
bool snapshots_reap(struct snapshots *snapshots, bool wait);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Brings the recorder's tasks and mappings up to date after records were lost.
 *
 * A snapshot is of a later time than the records that still wait in the rings, and takes a while
 * to read. So each process's part of it joins the stream of records at the time when it had been
 * read, followed once more by the process's own records of that while. It comes as ordinary
 * records, with the EXEC and EXIT records that it shows to be missing.
 */
#ifndef SEP_COLLECT_RESYNC_H
#define SEP_COLLECT_RESYNC_H

#include "collect/segment.h"
#include "source/source.h"
#include "source/task_snapshot.h"

struct resync {
	struct source *source;
	const struct segment *segment;	/* whose recorder gets what @sink is given */
	record_sink_t *sink;
	void (*drain)(void *data, uint64_t until);	/* into resync_take() */
	void *data;

	bool reports_tasks;		/* the source has shown that it reports forks and execs */
	bool wanted;			/* records were lost since the last snapshot began */
	bool active;			/* @task_snapshot has yet to be passed on, from @next */
	bool finds_exits;		/* it is of every process, and exits may have been missed */
	bool begun;			/* the stream has reached its start */
	struct task_snapshot task_snapshot;
	size_t next;
	struct record_list meanwhile;	/* the records of that process while it was read */
	bool replaced;			/* a fork or exec replaced it meanwhile */
	uint64_t drained;		/* when the rings were last drained while it was read */

	ARRAY(uint32_t) missed;		/* processes that are still outdated after a snapshot */
};

/* Takes the first snapshot, which resync_open() passes on when there is a recorder. */
int resync_prepare(struct resync *resync, struct error *err);
void resync_open(struct resync *resync);
void resync_free(struct resync *resync);

/* A record_sink_t, for records in order of time. Samples may bypass it while it is not @active. */
void resync_take(void *resync, unsigned int cpu, const struct sep_record *record);

/*
 * Drains up to now, which it leaves in @until, and takes the snapshots that are needed: with
 * @periodic also that of a source which needs_snapshots. The drain is done even if it fails.
 */
int resync_drain(struct resync *resync, bool periodic, uint64_t *until, struct error *err);

/* The time by which it wants to drain again, or UINT64_MAX. */
uint64_t resync_due(const struct resync *resync);

#endif

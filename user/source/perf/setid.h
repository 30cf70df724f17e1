/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf reports an exit when a task executes a set-id program, or one with file capabilities,
 * because it then takes the task's own events away. That comes between the EXEC and the program's
 * first mapping. An EXIT there is held back, and dropped if a mapping shows that the task lives.
 */
#ifndef SEP_SOURCE_PERF_SETID_H
#define SEP_SOURCE_PERF_SETID_H

#include "base/array.h"
#include "source/source.h"

struct setid_exec {
	unsigned int cpu;
	uint64_t seen_at;		/* when the task was last known to exist */
	struct sep_task latest;		/* the EXEC, or the EXIT that is held */
};

struct setid_filter {
	record_sink_t *sink;
	void *data;

	ARRAY(struct setid_exec) execs;	/* whose programs have no mapping yet */
};

/* Takes every record but samples, in order of time, and passes on all but the false exits. */
void setid_take(struct setid_filter *filter, unsigned int cpu, const struct sep_record *record);
/* Passes on the exits that nothing has disproved for a while before @time; UINT64_MAX: all. */
void setid_expire(struct setid_filter *filter, uint64_t time);

#endif

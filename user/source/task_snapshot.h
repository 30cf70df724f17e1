/* SPDX-License-Identifier: GPL-2.0 */
/* A source's snapshot of tasks and mappings, kept in memory by process. */
#ifndef SEP_SOURCE_TASK_SNAPSHOT_H
#define SEP_SOURCE_TASK_SNAPSHOT_H

#include "base/array.h"
#include "uapi/sepdrv.h"

/* Copies of records, end to end. Its count is of words. */
TAGGED_ARRAY(record_list, uint64_t);

void record_list_add(struct record_list *list, const struct sep_record *record);

#define for_each_record(record, list)						\
	for (struct sep_record *record = (void *)(list)->items;			\
	     (list)->count && (uint64_t *)record < (list)->items + (list)->count;	\
	     record = (void *)((char *)record + record->size))

struct task_snapshot_process {
	uint32_t pid;
	uint64_t from, until;		/* it was read between these times */
	struct record_list names, maps;
	bool unconfirmed;		/* a later snapshot lacks it, or has another name */
};

struct task_snapshot {
	uint64_t start, end;		/* the latter is UINT64_MAX while it is being read */
	uint64_t mapped_at;		/* the time of the last record, if that is a mapping */

	ARRAY(struct task_snapshot_process) processes;
};

/* @snapshot is all zeroes, or has been used before. */
void task_snapshot_begin(struct task_snapshot *snapshot);
/* A record_sink_t. The records of one process come together. */
void task_snapshot_add(void *snapshot, unsigned int cpu, const struct sep_record *record);
void task_snapshot_end(struct task_snapshot *snapshot);
void task_snapshot_free(struct task_snapshot *snapshot);

/* The NAME record of the first thread, or NULL. */
const struct sep_task *task_snapshot_leader(const struct task_snapshot_process *process);

/* Leaves only the mappings that @later has too, and sets @unconfirmed. */
void task_snapshot_intersect(struct task_snapshot *snapshot,
			     const struct task_snapshot *later);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* A source's snapshot of tasks and mappings, kept in memory by process. */
#ifndef SEP_COLLECT_CENSUS_H
#define SEP_COLLECT_CENSUS_H

#include "base/array.h"
#include "uapi/sepdrv.h"

/* Copies of records, end to end. */
struct record_list {
	uint64_t *items;
	size_t count, capacity;		/* in words */
};

void record_list_add(struct record_list *list, const struct sep_record *record);

#define for_each_record(record, list)						\
	for (struct sep_record *record = (void *)(list)->items;			\
	     (list)->count && (uint64_t *)record < (list)->items + (list)->count;	\
	     record = (void *)((char *)record + record->size))

struct census_process {
	uint32_t pid;
	uint64_t from, until;		/* it was read between these times */
	struct record_list names, maps;
	bool unconfirmed;		/* a later census lacks it, or has another name */
};

struct census {
	uint64_t start, end;		/* the latter is UINT64_MAX while it is being read */
	uint64_t mapped_at;		/* the time of the last record, if that is a mapping */

	ARRAY(struct census_process) processes;
};

/* @census is all zeroes, or has been used before. */
void census_begin(struct census *census);
/* The records of one process come together. */
void census_add(struct census *census, const struct sep_record *record);
void census_end(struct census *census);
void census_free(struct census *census);

/* The NAME record of the first thread, or NULL. */
const struct sep_task *census_leader(const struct census_process *process);

/* Leaves only the mappings that @later has too, and sets @unconfirmed. */
void census_intersect(struct census *census, const struct census *later);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the tables "tasks" and "task_times". */
#ifndef SEP_COLLECT_ITT_ROWS_H
#define SEP_COLLECT_ITT_ROWS_H

#include "base/idmap.h"
#include "itt/shared.h"
#include "record/recorder.h"

#define ITT_MOST_NAMES 100000U

struct itt_name {
	enum tb7_task_kind kind;
	char *domain, *text;
};

/* The thread that began a task. */
struct itt_owner {
	uint32_t pid, tid;
	uint64_t serial;	/* tells it from later threads with those ids */
};

struct itt_rows {
	const struct itt_shared *shared;
	struct recorder *recorder;
	bool out_of_names;

	struct idmap name_ids;			/* a domain, a name and a kind */
	struct idmap task_ids;			/* an outer row and a name's number */
	struct idmap sum_ids;			/* a thread's serial and a name's number */

	/* By number in those */
	ARRAY(struct itt_name) names;
	ARRAY(uint32_t) tasks;			/* rows */
	ARRAY(struct tb7_task_time) sums;	/* yet to be written */
};

/* A name from the shared memory. To be freed. */
char *itt_rows_text(struct itt_rows *rows, uint32_t name);
/* Numbers a task's name. Past the limit, each kind has one name for all. */
uint32_t itt_rows_name(struct itt_rows *rows, enum tb7_task_kind kind, uint32_t domain,
		       uint32_t name);
/* The row of "tasks" for that @name, inside the row @outer. */
uint32_t itt_rows_task(struct itt_rows *rows, uint32_t outer, uint32_t name);
/* Adds @part, whose thread and task are unset, to a row of "task_times". */
void itt_rows_add(struct itt_rows *rows, const struct itt_owner *owner, uint32_t name,
		  const struct tb7_task_time *part);
void itt_rows_flush(struct itt_rows *rows);
/* Goes on in another file. It must have been flushed. */
void itt_rows_move(struct itt_rows *rows, struct recorder *recorder);
void itt_rows_free(struct itt_rows *rows);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The followed threads, from perf's task records, which are read ahead of the drain. */
#ifndef SEP_SOURCE_PERF_TASKS_H
#define SEP_SOURCE_PERF_TASKS_H

#include "base/array.h"
#include "base/htab.h"
#include "uapi/sepdrv.h"

struct perf_thread {
	uint32_t tid, pid;
	uint32_t root;		/* the thread whose events it has: itself, or an ancestor */
	uint64_t started;	/* 0 if that was not seen */
	uint64_t ended;		/* when it lost its events, or 0 */
	/* From an exec that took its events away until it got new ones. */
	uint64_t gap_start, gap_end;
	bool in_exec;		/* its new program has no mapping yet */
};

/* A FORK, EXEC, MAP or EXIT record, without what does not matter here. */
struct perf_task_record {
	uint64_t time;
	uint32_t pid, tid, parent_tid;
	uint16_t type;
};

struct perf_lifetime {
	uint32_t pid, tid;
	uint64_t length;
};

struct perf_tasks {
	htab_t threads;
	uint64_t brief_ns;			/* a shorter lifetime is brief */
	uint64_t nr_seen, nr_brief;

	ARRAY(struct perf_task_record) queue;	/* not yet applied */
	/* The caller empties these two. */
	ARRAY(struct perf_lifetime) brief;
	ARRAY(uint32_t) dropped;		/* processes that lost their events at an exec */
};

void perf_tasks_init(struct perf_tasks *tasks, uint64_t brief_ns);
void perf_tasks_free(struct perf_tasks *tasks);

struct perf_thread *perf_tasks_find(const struct perf_tasks *tasks, uint32_t tid);
/* Finds the thread or adds it. It is alive from now on. */
struct perf_thread *perf_tasks_add(struct perf_tasks *tasks, uint32_t pid, uint32_t tid);
/* Whether the thread had its events at that time. */
bool perf_tasks_follow(const struct perf_tasks *tasks, uint32_t tid, uint64_t time);

/* Records may be queued in any order. They are applied in order of time. */
void perf_tasks_queue(struct perf_tasks *tasks, const struct sep_record *record);
void perf_tasks_apply(struct perf_tasks *tasks);

/* Forgets the threads that have @root's events. */
void perf_tasks_forget(struct perf_tasks *tasks, uint32_t root);
/* Forgets those that ended before @time. */
void perf_tasks_sweep(struct perf_tasks *tasks, uint64_t time);

#endif

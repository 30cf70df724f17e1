/* SPDX-License-Identifier: GPL-2.0 */
/* The processes and threads that exist. One gets a row when it is first sampled. */
#ifndef SEP_PROFILE_TASKS_H
#define SEP_PROFILE_TASKS_H

#include "profile/space.h"

#define TASKS_RECENT 8192
#define TASKS_EXITED 64

/* One program in one process: an exec begins another. */
struct process {
	uint32_t pid, parent_pid;
	uint32_t row;
	unsigned int nr_threads, nr_running;
	bool ended;
	bool superseded;	/* its pid has passed to another */
	char name[SEP_COMM_LEN + 1];
	struct space space;
	struct space data;	/* every mapping, where data addresses are sampled */
	uint64_t epoch;		/* it is outdated unless this is the tasks' */
	struct process *proxy;	/* nameless and empty, for its samples while it is outdated */
};

/* What a thread has been doing, for waits.c. */
struct stretch {
	enum { STRETCH_UNSEEN, STRETCH_RUNNING, STRETCH_WAITING, STRETCH_OVER } state;
	bool followed;		/* it belongs to the collection */
	uint16_t flags;
	uint32_t cpu, location, frame, waker;
	uint64_t born, since;
	uint64_t woken;		/* 0 while it is blocked */
};

struct thread {
	uint32_t tid;
	uint32_t row;
	struct process *process;
	uint64_t cgroup;
	struct stretch stretch;
	struct thread *proxy;	/* in its process's proxy */
	uint64_t heard;		/* the time of its last struct sep_task */
	uint64_t exit_time;
	bool exited;
	bool seen;		/* since the last sweep */
	char name[SEP_COMM_LEN + 1];
};

struct tasks {
	struct files files;
	htab_t processes, threads;
	bool keeps_data;
	bool losing;		/* records may still be getting lost */
	uint64_t epoch;		/* from 1; each loss of any process's records begins another */
	uint32_t exited[TASKS_EXITED];	/* the latest processes to exit, by @nr_exits */
	unsigned int nr_exits;
	struct thread *recent[TASKS_RECENT];	/* by tid; each is running, current and has a row */
};

void tasks_init(struct tasks *tasks, struct tb7_writer *writer);
void tasks_free(struct tasks *tasks);

/* A FORK, EXEC, NAME, CGROUP or EXIT record. */
void tasks_change(struct tasks *tasks, const struct sep_task *task);
void tasks_map(struct tasks *tasks, const struct sep_map *map, uint64_t wall_time);

/* SEP_RECORD_LOST and RECORD_CURRENT. */
void tasks_outdate(struct tasks *tasks, uint32_t pid);
void tasks_renew(struct tasks *tasks, uint32_t pid);

static inline bool tasks_is_outdated(const struct tasks *tasks, const struct process *process)
{
	return process->epoch != tasks->epoch && process->pid;
}

/* Forgets the tasks that have ended and were not seen since the sweep before. */
void tasks_sweep(struct tasks *tasks);

/* NULL if there is none, or it has ended. */
struct process *tasks_process(const struct tasks *tasks, uint32_t pid);
/* NULL if there is none. */
struct thread *tasks_thread(struct tasks *tasks, uint32_t tid);
uint32_t tasks_thread_row(struct tasks *tasks, struct thread *thread);

/* The row of @record's thread, which may have exited since. 0 if its process is not known. */
uint32_t tasks_last_row(struct tasks *tasks, const struct sep_record *record);

struct thread *tasks_search(struct tasks *tasks, const struct sep_record *sample);

/* The thread that @sample is of, or its proxy. It has a row, as its process has. */
static inline struct thread *tasks_sampled(struct tasks *tasks, const struct sep_record *sample)
{
	struct thread *thread = tasks->recent[sample->tid % TASKS_RECENT];

	if (thread && thread->tid == sample->tid && thread->process->pid == sample->pid &&
	    !thread->process->ended)
		return thread;
	return tasks_search(tasks, sample);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The processes and threads of the sampled machine, kept up to date from its records. Each gets
 * a row in the file when it is first sampled.
 */
#ifndef SEP_MACHINE_THREADS_H
#define SEP_MACHINE_THREADS_H

#include "machine/maps.h"

#define MACHINE_RECENT 8192
#define MACHINE_EXITED 64

/* One program in one process: an exec begins another. */
struct process {
	uint32_t pid, parent_pid;
	uint32_t row;
	unsigned int nr_threads, nr_running;
	uint64_t start_time;	/* of its fork or exec; 0 if that was not seen */
	bool ended;
	bool superseded;	/* its pid has passed to another */
	char name[SEP_COMM_LEN + 1];
	struct maps maps;
	struct maps data;	/* every mapping, where data addresses are sampled */
	uint64_t epoch;		/* it is outdated unless this equals the machine's */
	struct process *proxy;	/* takes its samples while it is outdated; has only its ids */
	struct job_rank rank;	/* inherited, until it has a row */
};

/* A thread's current on-CPU or off-CPU interval, for record/offcpu. */
struct sched_state {
	enum { THREAD_UNSEEN, THREAD_RUNNING, THREAD_WAITING, THREAD_ENDED } state;
	bool followed;		/* it belongs to the collection */
	bool switched_out;	/* the interval began with the thread's @last_switch */
	bool unresolved;	/* @flags, @location and @frame are yet to be taken from that */
	uint16_t flags;
	uint32_t cpu, location, frame;
	uint32_t waker, waker_tid;	/* the former is a row */
	uint64_t born, since;	/* when the thread's lifetime and the interval began */
	uint64_t woken;		/* 0 while it is blocked */
};

struct thread {
	uint32_t tid;
	uint32_t row;
	struct process *process;
	uint64_t cgroup;
	struct sched_state sched;
	uint32_t task;		/* the row of the ITT task that its interval is in */
	char *label;		/* its name from ITT, or NULL */
	struct sep_record *last_switch;	/* a copy, kept in a pause or for machine_replay() */
	struct thread *proxy;	/* in its process's proxy */
	uint64_t record_time;	/* the time of its last struct sep_task */
	uint64_t start_time, exit_time;
	bool exited;
	bool vanished;		/* it was gone at the last replay, without an EXIT record */
	bool seen;		/* since the last sweep */
	char name[SEP_COMM_LEN + 1];
};

static inline bool thread_is_alive(const struct thread *thread)
{
	return !thread->exited && !thread->process->ended;
}

/* A process or thread that was carried over from the machine before. */
struct carried_task {
	uint64_t start_time;
	uint64_t reuse_time;	/* when its id first passed to another, or UINT64_MAX */
};

struct recent_thread {
	struct thread *thread;	/* or NULL. It is running, current and has a row */
	/* Only for prefetching, so these may be stale. */
	const struct process *process;
	struct maps_hint maps;
};

struct machine {
	struct dsos dsos;
	htab_t processes, threads;
	bool keeps_data;	/* data addresses are sampled, so all mappings are needed */
	bool losing;		/* records may still be getting lost */
	uint64_t epoch;		/* from 1; each loss of any process's records begins another */
	uint32_t exited[MACHINE_EXITED];	/* the latest processes to exit, by @nr_exits */
	unsigned int nr_exits;
	uint32_t launched;			/* the pid of the collector's program, or 0 */
	struct job_rank launched_rank;		/* the collector's, which that inherits */
	uint64_t launcher_time;			/* when a job's launcher last began or forked */
	struct idmap carried_ids;		/* pid and tid, or pid and 0 */

	ARRAY(struct carried_task) carried;	/* by number in @carried_ids */
	struct recent_thread recent[MACHINE_RECENT];	/* by tid */
};

/* For a hash table of structures that begin with their pid or tid. */
hashval_t hash_id(const void *entry);
int equal_ids(const void *a, const void *b);

void machine_init(struct machine *machine, struct tb7_writer *writer, const struct host_ops *host);
void machine_free(struct machine *machine);

/* A FORK, EXEC, NAME, CGROUP or EXIT record. */
void machine_change(struct machine *machine, const struct sep_task *task);
void machine_map(struct machine *machine, const struct sep_map *map, uint64_t wall_time);

/* Apply SEP_RECORD_LOST and RECORD_CURRENT, which record/recorder.h describes. */
void machine_outdate(struct machine *machine, uint32_t pid);
void machine_renew(struct machine *machine, uint32_t pid);

static inline bool machine_is_outdated(const struct machine *machine, const struct process *process)
{
	return process->epoch != machine->epoch && process->pid;
}

/* Forgets the tasks that have ended and were not seen since the sweep before. */
void machine_sweep(struct machine *machine);

/* NULL if there is none, or it has ended. */
struct process *machine_process(const struct machine *machine, uint32_t pid);
/* NULL if there is none. */
struct thread *machine_thread(struct machine *machine, uint32_t tid);
/* @tid is 0 for a process. NULL if it was not carried over. */
struct carried_task *machine_carried_task(const struct machine *machine, uint32_t pid,
					  uint32_t tid);
uint32_t machine_thread_row(struct machine *machine, struct thread *thread);
/* From now on @label is shown in place of the kernel's name for the thread. */
void machine_label(struct machine *machine, uint32_t pid, uint32_t tid, const char *label);

/* The row of @record's thread, which may have exited since. 0 if its process is not known. */
uint32_t machine_last_row(struct machine *machine, const struct sep_record *record);

struct thread *machine_search(struct machine *machine, const struct sep_record *sample);

/* Among many CPUs each link from a thread to its mappings misses the cache. This overlaps them. */
static __always_inline void machine_prefetch(const struct machine *machine, uint32_t tid)
{
	const struct recent_thread *recent = &machine->recent[tid % MACHINE_RECENT];

	if (!recent->thread)
		return;
	__builtin_prefetch(recent->thread);
	__builtin_prefetch(recent->process);
	__builtin_prefetch(&recent->process->maps.recent);
	maps_prefetch(recent->maps);
}

/* The thread that @sample is of, or its proxy. It has a row, as its process has. */
static inline struct thread *machine_sampled(struct machine *machine,
					     const struct sep_record *sample)
{
	struct thread *thread = machine->recent[sample->tid % MACHINE_RECENT].thread;

	if (thread && thread->tid == sample->tid && thread->process->pid == sample->pid &&
	    !thread->process->ended)
		return thread;
	return machine_search(machine, sample);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* A process's rank in a parallel job, which the job's launcher puts in its environment. */
#ifndef SEP_SYS_JOB_H
#define SEP_SYS_JOB_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define JOB_MOST_RANKS	INT32_MAX
#define JOB_NAME_SIZE	24

/* One that is all zeroes is no rank. */
struct job_rank {
	bool is_rank;
	uint32_t rank;
	uint32_t size;			/* of the job; 0 if it is not known */
	char job[JOB_NAME_SIZE];	/* the same in all its ranks, fit for a path; or "" */
};

struct job_rank job_rank_of_self(void);
/*
 * No rank if the process is gone or hidden. The kernel reports an exec before the new program has
 * its environment, and with @patient this waits a moment for that.
 */
struct job_rank job_rank_of(pid_t pid, bool patient);
/* From @size bytes of NAME=VALUE, each ending in NUL, which are the environment of @pid. */
struct job_rank job_rank_parse(const char *environment, size_t size, pid_t pid);

/* Whether a process of this name starts ranks. It is none itself, whatever it has inherited. */
bool job_is_launcher(const char *comm);

/* Whether other ranks may be running the same command line. */
static inline bool job_has_others(const struct job_rank *rank)
{
	return rank->is_rank && rank->size != 1;
}

#endif

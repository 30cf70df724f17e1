/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a collection's records, in order of time, into a .tb7 file. */
#ifndef SEP_PROFILE_RECORDER_H
#define SEP_PROFILE_RECORDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "uapi/sepdrv.h"

/*
 * A flag that only sources in user space set, on a sample without an address or a stack. It
 * stands for one period that was counted, and in which no sample could be taken.
 */
#define SAMPLE_UNSAMPLED	(1U << 15)

/*
 * SEP_RECORD_LOST makes its process outdated, or every process with a pid of 0, and also each one
 * that begins afterwards. The samples of such a process have no user addresses and no task names.
 *
 * This struct sep_record, which only user space makes, ends that. With a pid, the process is
 * current again and has no mappings but those that follow. With 0, records are no longer being
 * lost, so a process that begins from now on is current.
 */
#define RECORD_CURRENT		0x8000

struct recorder;
struct tasks;

struct recorder_event {
	const char *name;
	struct sep_event event;		/* a period of 0: its samples are dropped */
};

struct recorder_setup {
	const char *engine;
	const char *engine_reason;	/* why not direct; NULL if it is, or was named */
	const struct recorder_event *events;
	unsigned int nr_events;
	const unsigned int *cpus;	/* the CPUs sampled, in ascending order */
	unsigned int nr_cpus;
	const char *(*core_of)(unsigned int cpu);	/* optional */
	const char *stacks;		/* "none", "fp", "dwarf" or "lbr" */
	const char *analysis;
	const char *target_cgroup;
	bool unnamed;			/* leave the names for later */
	bool no_lines;
	const char *const *search_dirs;	/* as in struct namer */
	char *const *command;		/* sep's own arguments, ending in NULL */
	uint32_t target_pid;		/* 0 for the whole system */
	uint64_t start_time;		/* CLOCK_MONOTONIC; a record may be older */

	/* Names symbol->address as SEP_IOC_SYMBOL does. NULL: read /proc/kallsyms. */
	bool (*kernel_symbol)(void *context, struct sep_symbol *symbol);
	void *context;
};

/* Running totals of one CPU, as in struct sep_ring_control. */
struct recorder_totals {
	uint64_t lost_samples;
	uint64_t lost_tasks;
	uint64_t foreign_samples;
	uint64_t throttles;
	uint64_t throttled_ns;
	uint64_t handler_ns;
	uint64_t collector_ns;	/* of the whole collector; kept with one CPU's totals */
	uint64_t counts[SEP_MAX_EVENTS];
	uint64_t enabled_ns[SEP_MAX_EVENTS];
	uint64_t running_ns[SEP_MAX_EVENTS];
};

struct recorder_end {
	uint64_t time;
	const char *cause;	/* one of those in docs/tb7.md */
	/*
	 * The counters ran for every task but only the target's samples were kept:
	 * each event's count is then its samples times its period.
	 */
	bool counts_estimated;
};

/*
 * Records that come next in time, and may be a streak: samples of one thread, without stacks.
 * Each is whole if those before it have the size of a bare sample.
 */
struct streak {
	const struct sep_sample *samples;
	size_t most;
	uint64_t until;		/* a later one does not come next */
};

enum recorder_moment {
	RECORDER_MARK,
	RECORDER_PAUSE,
	RECORDER_RESUME,
};

/* Writes the head of the file at once. @fd is open to read and write, and stays the caller's. */
struct recorder *recorder_open(int fd, const struct recorder_setup *setup, struct error *err);

const struct tasks *recorder_tasks(const struct recorder *recorder);

/* Once @next has the mappings: it also holds the files that @old does, deleted or not. */
void recorder_inherit(struct recorder *next, const struct recorder *old);

/*
 * @cpu is the ring's CPU. After a write error these calls do nothing, and the
 * next flush or finish reports it.
 */
void recorder_add(struct recorder *recorder, unsigned int cpu, const struct sep_record *record);
/* As recorder_add() for each sample of the streak, but cheaper. Returns their number, or 0. */
size_t recorder_add_streak(struct recorder *recorder, unsigned int cpu,
			   const struct streak *streak);
void recorder_totals(struct recorder *recorder, unsigned int cpu,
		     const struct recorder_totals *totals);
/* Keeps the counts of the latest totals as a reading at @time. */
void recorder_reading(struct recorder *recorder, uint64_t time);
void recorder_moment(struct recorder *recorder, enum recorder_moment moment, uint64_t time,
		     const char *text);
/* A warning that every report shows. @code is a stable word for scripts. */
void recorder_notice(struct recorder *recorder, const char *code, const char *text);

/* Puts everything added so far into the file. The collector calls it twice a second. */
int recorder_flush(struct recorder *recorder, uint64_t time, struct error *err);

/* Appends the names of the sampled addresses and the end. The file is then complete. */
int recorder_finish(struct recorder *recorder, const struct recorder_end *end, struct error *err);

/* The launched program's wait status: before or after recorder_finish(), written at once. */
int recorder_program_status(struct recorder *recorder, int wait_status, struct error *err);

void recorder_free(struct recorder *recorder);

#endif

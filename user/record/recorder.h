/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Turns a collection's records, in order of time, into a .tb7 file. All that it knows of the
 * sampled machine comes from them and from struct recorder_setup.
 */
#ifndef SEP_RECORD_RECORDER_H
#define SEP_RECORD_RECORDER_H

#include "machine/host_ops.h"
#include "tb7/writer.h"
#include "uapi/sepdrv.h"

/*
 * A flag that only sources in user space set, on a sample without an address or a stack. It
 * stands for one period that was counted, and in which no sample could be taken.
 */
#define SAMPLE_UNSAMPLED	(1U << 15)
/*
 * Another, on a sample in user mode that was read from a thread asleep. It has no frames. Its last
 * @reserved bytes have the names of kernel functions, as in struct sleeper.
 */
#define SAMPLE_ASLEEP		(1U << 14)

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
struct machine;
struct rule_table;
struct scripts;

struct recorder_event {
	const char *name;
	struct sep_event event;		/* a period of 0: its samples are dropped */
	unsigned int group;
};

/* One instant, by the clock of the records and by CLOCK_REALTIME. */
struct clock_pair {
	uint64_t time, wall_time;
};

struct recorder_setup {
	struct tb7_run run;		/* the recorder fills in its times, tick and version */
	uint64_t start_time;		/* a record may be older */
	struct clock_pair clocks;	/* an older mapping counts as made then */
	const struct recorder_event *events;
	unsigned int nr_events;
	const struct tb7_cpu *cpus;	/* those that are sampled, in ascending order */
	unsigned int nr_cpus;
	char *const *command;		/* sep's own arguments, ending in NULL */
	bool has_successor;		/* its off-CPU intervals are to go on in another */

	/* The rest is optional. */
	struct job_rank rank;		/* the collector's */
	uint32_t launched;		/* the pid of its program, which inherits that */
	bool is_transient;		/* the file is not kept, so its size matters little */
	const struct tb7_sink *sink;	/* takes the place of the file */
	struct rule_table *rules;	/* gets the rules that the source's walker misses */
	struct scripts *scripts;	/* names the frames of runtimes */
	const char *kernel_build_id;
	const struct host_ops *host;
	const struct recording_ops *recording;	/* in place of @host */
	/* With @host: answers as SEP_IOC_SYMBOL does, and records tell of each kernel module. */
	bool (*kernel_symbol)(void *context, struct sep_symbol *symbol);
	void *context;
};

/* Running totals of one CPU, as in struct sep_ring_control. */
struct recorder_totals {
	struct tb7_totals row;	/* but for its CPU. Only one CPU's has the collector's time */
	uint64_t counts[EVENTS_MAX];
	uint64_t enabled_ns[EVENTS_MAX];
	uint64_t running_ns[EVENTS_MAX];
};

struct recorder_end {
	uint64_t time;
	const char *cause;	/* one of those in docs/tb7.md */
	/*
	 * The counters ran for every task but only the target's samples were kept:
	 * each event's count is then its samples times its period.
	 */
	bool counts_estimated;
	/* Queues the symbols of the file so far. With NULL they are left to its readers. */
	int (*symbolize)(void *context, struct tb7_writer *writer, struct error *err);
	void *context;
	uint64_t user_ns, system_ns;	/* as in struct tb7_end */
};

/* Writes the head of the file at once. @fd is open to read and write, and stays the caller's. */
struct recorder *recorder_open(int fd, const struct recorder_setup *setup, struct error *err);

const struct machine *recorder_machine(const struct recorder *recorder);

/* Gives a new recorder, as of @time, the tasks, mappings and open files of the one before it. */
void recorder_inherit(struct recorder *next, const struct recorder *old, uint64_t time);

/*
 * @cpu is the ring's CPU. After a write error these calls do nothing, and the
 * next flush or finish reports it.
 */
void recorder_add(struct recorder *recorder, unsigned int cpu, const struct sep_record *record);
/* For a whole @sample that has its own @period. Its event may be any below TB7_MAX_EVENTS. */
void recorder_add_weighted(struct recorder *recorder, unsigned int cpu,
			   const struct sep_sample *sample, uint64_t period);
void recorder_totals(struct recorder *recorder, unsigned int cpu,
		     const struct recorder_totals *totals);
/* Keeps the counts of the latest totals as a reading at @time. */
void recorder_reading(struct recorder *recorder, uint64_t time);
void recorder_marker(struct recorder *recorder, enum tb7_marker_kind kind, uint64_t time,
		     const char *text);
/* A warning that every report shows. @code is a stable word for scripts. */
void recorder_notice(struct recorder *recorder, const char *code, const char *text);

/* For a program's ITT calls. A @task is a row of tasks, which recorder_row() has numbered. */
uint32_t recorder_row(struct recorder *recorder, enum tb7_table_kind kind, const void *row);
uint32_t recorder_thread_row(struct recorder *recorder, uint32_t pid, uint32_t tid);
void recorder_name_thread(struct recorder *recorder, uint32_t pid, uint32_t tid, const char *name);
/* Whether it records on-CPU and off-CPU intervals. */
bool recorder_has_intervals(const struct recorder *recorder);
/* The on-CPU and off-CPU intervals of @record's thread are in @task from its time on. */
void recorder_enter_task(struct recorder *recorder, const struct sep_record *record, uint32_t task);
void recorder_add_in_task(struct recorder *recorder, unsigned int cpu,
			  const struct sep_record *sample, uint32_t task);

/* When its intervals began or last resumed. 0 in a pause, or if it records none. */
uint64_t recorder_intervals_since(const struct recorder *recorder);
/* Whether the thread has not been on a CPU since then, and its wait has no stack. */
bool recorder_lacks_stack(struct recorder *recorder, uint32_t pid, uint32_t tid);
/* If that still holds, the wait gets the stack of @sample, which has SAMPLE_ASLEEP. */
void recorder_add_sleeper(struct recorder *recorder, unsigned int cpu, struct sep_sample *sample);

/*
 * From now on the source runs through pauses, and their samples go to recorder_add_paused(). They
 * are not written, but tell where each thread is when the collection resumes.
 */
void recorder_watch_pauses(struct recorder *recorder);
void recorder_add_paused(struct recorder *recorder, unsigned int cpu,
			 const struct sep_record *record);

/* Puts everything added so far into the file. The collector calls it twice a second. */
int recorder_flush(struct recorder *recorder, uint64_t time, struct error *err);

/* Queues the notices about runtimes' files that recorder_finish() would. */
void recorder_check_runtimes(struct recorder *recorder);

/* Appends the symbols and the end. The file is then complete. */
int recorder_finish(struct recorder *recorder, const struct recorder_end *end, struct error *err);

/* The launched program's wait status: before or after recorder_finish(), written at once. */
int recorder_program_status(struct recorder *recorder, int wait_status, struct error *err);

/* The CPU time of the child that makes its unwind rules. */
uint64_t recorder_child_time(const struct recorder *recorder);

void recorder_free(struct recorder *recorder);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Where records come from: the driver, or perf_event_open(). */
#ifndef SEP_COLLECT_SOURCE_H
#define SEP_COLLECT_SOURCE_H

#include "collect/request.h"
#include "profile/recorder.h"

#define SOURCE_MAX_NOTICES 16
#define SOURCE_MULTIPLEXED \
	"there were more events than free counters, so they took turns. Counts are scaled, and the summary gives each event's share of the time."

struct source;

typedef void record_sink_t(void *data, unsigned int cpu, const struct sep_record *record);
/* Returns how many samples it has taken. */
typedef size_t streak_sink_t(void *data, unsigned int cpu, const struct streak *streak);

struct source_ops {
	void (*set_sampling)(struct source *source, bool sampling);
	/* Optional. Gives up the PMU at the source's @deadline, even if we are stopped then. */
	void (*expire)(struct source *source);
	/* Comes before each drain. With @check it also looks for trouble, which costs more. */
	void (*sync)(struct source *source, bool check);
	/* A stream's next record, if it is no later than @until. It lasts until the next call. */
	const struct sep_record *(*next)(struct source *source, unsigned int stream,
					 uint64_t until);
	/* Optional. Shows @sink a stream's next records, and passes over those that it takes. */
	void (*offer)(struct source *source, unsigned int stream, uint64_t until,
		      streak_sink_t *sink, void *data);
	/* False for a stream that does not exist. */
	bool (*totals)(struct source *source, unsigned int stream, struct recorder_totals *totals);
	/* Records of the tasks and mappings that exist now. */
	int (*snapshot)(struct source *source, record_sink_t *sink, void *data, struct error *err);
	/* Gives up the PMU. What was recorded can still be drained. */
	void (*release)(struct source *source);
	void (*close)(struct source *source);
};

struct source {
	const struct source_ops *ops;
	const char *engine;
	unsigned int driver_engine;	/* an enum sep_engine, or 0 */
	bool paused_watchdog;
	char *reason;			/* why auto did not take direct */
	struct event_list events;
	struct pids targets;		/* not ours to free; none for the system or a cgroup */
	uint64_t deadline;		/* nothing later belongs to the collection; 0 for none */
	int fd;				/* readable when a stream is filling up */
	unsigned int nr_streams;	/* stream N is CPU N's */
	bool all_tasks;			/* it samples more than a target and its children */
	struct cgroup_filter *cgroup;	/* it samples more than the request's cgroup */
	bool needs_snapshots;		/* it does not report every change of tasks and mappings */
	bool missed_tasks;		/* it has missed some: take one snapshot, and clear this */
	const char *watched_cgroup;
	bool cgroup_was_populated;
	bool target_gone;		/* the cgroup's last task has ended */
	uint64_t revoked_at;		/* when someone else released it, or 0 */
	bool (*kernel_symbol)(void *source, struct sep_symbol *symbol);

	struct {
		const char *code;
		char *text;
	} notices[SOURCE_MAX_NOTICES];
	unsigned int nr_notices;
};

/* Something that the user and the file must be told. Each code is kept once. */
__attribute__((format(printf, 3, 4)))
void source_notice(struct source *source, const char *code, const char *format, ...);

void source_set_deadline(struct source *source, uint64_t deadline);
/* The present moment, or the deadline if that has passed. */
uint64_t source_now(const struct source *source);

/* Sets @target_gone once the watched cgroup has had tasks, and has none. */
void source_check_cgroup(struct source *source);

void source_close(struct source *source);

#endif

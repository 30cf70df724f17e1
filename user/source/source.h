/* SPDX-License-Identifier: GPL-2.0 */
/* An open source of records, whichever engine it is: what the pipeline drains. */
#ifndef SEP_SOURCE_SOURCE_H
#define SEP_SOURCE_SOURCE_H

#include "record/recorder.h"
#include "source/request.h"

#define SOURCE_MULTIPLEXED \
	"there were more events than free counters, so they took turns. Counts are scaled, and the summary or '-report counts' gives each event's share of the time."

struct source;

typedef void record_sink_t(void *data, unsigned int cpu, const struct sep_record *record);

struct source_ops {
	void (*set_sampling)(struct source *source, bool sampling);
	/* Arranges to give up the PMU at source->deadline, even if we are stopped then. */
	void (*arm_deadline)(struct source *source);
	/* Comes before each drain. With @check it also looks for trouble, which costs more. */
	void (*sync)(struct source *source, bool check);
	/* A stream's next record, if it is no later than @until. It lasts until the next call. */
	const struct sep_record *(*next)(struct source *source, unsigned int stream,
					 uint64_t until);
	/* False for a stream that does not exist. */
	bool (*totals)(struct source *source, unsigned int stream, struct recorder_totals *totals);
	/* Records of the tasks and mappings that exist now. */
	int (*snapshot)(struct source *source, record_sink_t *sink, void *data, struct error *err);
	/* Gives up the PMU. What was recorded can still be drained. */
	void (*release)(struct source *source);
	void (*close)(struct source *source);
};

struct source_notice {
	const char *code;
	char *text;
};

struct source {
	const struct source_ops *ops;
	const char *engine;
	unsigned int driver_engine;	/* an enum sep_engine, or 0; only to tell the user */
	bool paused_watchdog;
	char *reason;			/* why "auto" did not choose the direct engine */
	/* If no driver could do better: what the banner says in place of @reason, or "". */
	const char *brief_reason;
	struct event_list events;
	unsigned int nominal_khz;
	struct pids targets;		/* not ours to free; none for the system or a cgroup */
	uint64_t deadline;		/* nothing later belongs to the collection; 0 for none */
	int fd;				/* readable when a stream is filling up */
	unsigned int nr_streams;	/* stream N is CPU N's */
	bool all_tasks;			/* it samples more than a target and its children */
	struct cgroup_filter *cgroup;	/* it samples more than the request's cgroup */
	bool estimates_counts;		/* they come from its samples, and not from counters */
	bool needs_snapshots;		/* it does not report every change of tasks and mappings */
	bool needs_polling;		/* and only snapshots can show that a mapping is current */
	bool has_false_exits;		/* see source/perf/setid.h */
	bool missed_tasks;		/* it has missed some: take one snapshot, and clear this */
	const char *watched_cgroup;
	bool cgroup_was_populated;
	bool target_gone;		/* the cgroup's last task has ended */
	uint64_t revoked_at;		/* when someone else released it, or 0 */
	/* What its walker reads, if it has one. Its close() unmaps this. */
	struct sep_rule_table *rules;
	char *copy_reason;		/* why it has none, though the request may walk; or NULL */
	struct sep_script_table *scripts;	/* likewise, for reading runtimes */
	char *script_reason;		/* why it has none, though the request samples; or NULL */
	bool (*kernel_symbol)(void *source, struct sep_symbol *symbol);

	ARRAY(struct source_notice) notices;
};

/* Something that the user and the file must be told. Each code is kept once. */
__attribute__((format(printf, 3, 4)))
void source_notice(struct source *source, const char *code, const char *format, ...);

/* The present time, or the deadline if that has passed. */
uint64_t source_now(const struct source *source);

/*
 * Hands over every record up to @until, merged in order of time. Read the clock
 * for @until first and sync the source after: a task or a mapping is recorded
 * before it can be sampled, so no sample then goes by without its causes.
 */
void ordered_drain(struct source *source, uint64_t until, record_sink_t *sink, void *data);

/* For a source that also samples tasks outside the watched cgroup. */
void source_filter_cgroup(struct source *source);
/* Sets @target_gone once the watched cgroup has had tasks, and has none. */
void source_check_cgroup(struct source *source);

void source_close(struct source *source);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Moves a source's records, totals and notices into the file. */
#ifndef SEP_COLLECT_PIPELINE_H
#define SEP_COLLECT_PIPELINE_H

#include "collect/itt/itt.h"
#include "collect/resync.h"
#include "collect/segment.h"
#include "collect/sleepers.h"
#include "merge/merge.h"
#include "record/rule_table.h"
#include "source/perf/setid.h"
#include "source/source.h"
#include "source/task_filter.h"

struct pipeline {
	const struct request *request;
	struct source *source;
	struct segment segment;
	struct task_filter target;
	struct record_list before_exec;	/* samples of the launched program that came early */
	struct rule_table rules;
	struct sleepers sleepers;
	struct itt *itt;		/* NULL until a program has attached */
	bool paused;			/* until then: see pipeline_is_paused() */

	/* Records go through these two, in this order, and then @target. */
	struct setid_filter setid;
	struct resync resync;
	bool must_check;		/* the next sync of the source is to look for trouble */
	bool failed;			/* a snapshot failed: the next flush reports @error */
	struct error error;
	uint64_t drain_time;		/* of the last */

	unsigned int nr_notices;	/* passed on so far */
	unsigned int nr_script_notices;	/* likewise */
	uint64_t samples;		/* not idle */
	uint64_t lost_samples;
	uint64_t cpu_time_before;	/* ours, before sampling began */
	uint64_t old_child_time;	/* recorder_child_time() of the earlier segments */
	uint64_t user_ns, system_ns;	/* of the launched program, once it has ended */
};

/* Takes the first snapshot. */
int pipeline_prepare(struct pipeline *pipeline, const struct request *request,
		     struct source *source, pid_t launcher, struct error *err);
/* Records into @fd, which stays the caller's, or with -1 as segment_open() says. */
int pipeline_open(struct pipeline *pipeline, int fd, uint64_t start_time, struct error *err);

/* From now on it takes the calls in @shared. See struct itt for @has_gate. */
void pipeline_attach_itt(struct pipeline *pipeline, struct itt_shared *shared, bool has_gate);

static inline bool pipeline_is_paused(const struct pipeline *pipeline)
{
	return pipeline->itt ? pipeline->itt->tasks.paused : pipeline->paused;
}

void pipeline_drain(struct pipeline *pipeline);
/* The same while the source runs, so that threads which are asleep can be read first. */
void pipeline_serve(struct pipeline *pipeline);
/* When it must next be served, even if the source does not ask. */
uint64_t pipeline_due(const struct pipeline *pipeline);
void pipeline_marker(struct pipeline *pipeline, enum tb7_marker_kind kind, uint64_t time,
		     const char *text);
/* One of the readings of -count -interval. */
void pipeline_read_counts(struct pipeline *pipeline);
/* Also checks the source's health, and puts everything into the file. */
int pipeline_flush(struct pipeline *pipeline, struct error *err);
/* Goes on in a new segment. The caller gets the @old one, flushed and not finished. */
int pipeline_rotate(struct pipeline *pipeline, struct segment *old, struct error *err);
/* How the current segment continues the one before it. */
struct merge_boundary pipeline_joint(const struct pipeline *pipeline, uint64_t from);

/* After the source has been released: the segment gets the last records, and ends at @time. */
void pipeline_close(struct pipeline *pipeline, uint64_t time);
/* Completes the file of @segment. While the counters are @running, counts are only estimates. */
int pipeline_finish(const struct pipeline *pipeline, struct segment *segment,
		    const char *cause, bool running, struct error *err);

void pipeline_free(struct pipeline *pipeline);

#endif

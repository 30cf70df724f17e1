/* SPDX-License-Identifier: GPL-2.0 */
/* Moves a source's records, totals and notices into the file. */
#ifndef SEP_COLLECT_INTAKE_H
#define SEP_COLLECT_INTAKE_H

#include "collect/resync.h"
#include "collect/segment.h"
#include "collect/setid.h"
#include "collect/source.h"
#include "collect/target.h"

struct intake {
	const struct request *request;
	struct source *source;
	struct segment segment;
	struct target target;
	struct roster *roster;		/* only where there will be more segments */
	bool paused;

	/* Records go through these two, in this order, and then @target. */
	struct setid_filter setid;
	struct resync resync;
	bool must_check;		/* the next sync of the source is to look for trouble */
	bool failed;			/* a snapshot has, and the next flush reports @error */
	struct error error;

	unsigned int nr_notices;	/* passed on so far */
	uint64_t samples;		/* not idle */
	uint64_t lost_samples;
	uint64_t cpu_time_before;	/* ours, before sampling began */
};

/* Takes the first snapshot. */
int intake_prepare(struct intake *intake, const struct request *request, struct source *source,
		   pid_t launcher, struct error *err);
/* Records into @fd, which stays the caller's, or with -1 into segments in memory. */
int intake_open(struct intake *intake, int fd, uint64_t start_time, struct error *err);

void intake_drain(struct intake *intake);
/* When to drain although no stream is filling up, or UINT64_MAX. */
uint64_t intake_due(const struct intake *intake);
void intake_moment(struct intake *intake, enum recorder_moment moment, uint64_t time,
		   const char *text);
/* One of the readings of -count -interval. */
void intake_read_counts(struct intake *intake);
/* Also checks the source's health, and puts everything into the file. */
int intake_flush(struct intake *intake, struct error *err);
/* Goes on in a new segment. The caller gets the @old one, flushed and not finished. */
int intake_rotate(struct intake *intake, struct segment *old, struct error *err);

/* After the source has been released: the segment gets the last records, and ends at @time. */
void intake_close(struct intake *intake, uint64_t time);
/* Completes the file of @segment. If the counters still run, their counts are not to be had. */
int intake_finish(const struct intake *intake, const struct segment *segment, const char *cause,
		  bool running, struct error *err);

void intake_free(struct intake *intake);

#endif

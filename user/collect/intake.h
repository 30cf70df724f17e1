/* SPDX-License-Identifier: GPL-2.0 */
/* Moves a source's records, totals and notices into the file. */
#ifndef SEP_COLLECT_INTAKE_H
#define SEP_COLLECT_INTAKE_H

#include "base/array.h"
#include "collect/source.h"
#include "collect/target.h"

struct intake {
	struct source *source;
	struct recorder *recorder;
	struct target target;

	ARRAY(uint64_t) held;		/* the first snapshot, until there is a file */
	unsigned int nr_notices;	/* passed on so far */
	uint64_t samples;		/* not idle */
	uint64_t lost_samples;
	uint64_t lost_tasks;
};

/* @target is 0 for the whole system. Takes the first snapshot. */
int intake_prepare(struct intake *intake, struct source *source, pid_t target, pid_t launcher,
		   struct error *err);
int intake_open(struct intake *intake, int fd, const struct request *request, pid_t target,
		uint64_t start_time, struct error *err);

void intake_drain(struct intake *intake);
/* One of the readings of -count -interval. */
void intake_read_counts(struct intake *intake);
/* Also checks the source's health, and puts everything into the file. */
int intake_flush(struct intake *intake, struct error *err);
/* After the source has been released. */
int intake_finish(struct intake *intake, uint64_t time, const char *cause, struct error *err);

void intake_free(struct intake *intake);

#endif

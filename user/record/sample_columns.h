/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Buffers a chunk's worth of samples, and writes them grouped by CPU and event. Within such a
 * group the thread seldom changes and time goes in even steps, which compresses well.
 */
#ifndef SEP_RECORD_SAMPLE_COLUMNS_H
#define SEP_RECORD_SAMPLE_COLUMNS_H

#include <sys/param.h>

#include "tb7/writer.h"

struct sample_columns {
	struct tb7_writer *writer;
	size_t nr_events;
	size_t first_group, nr_groups;		/* no sample so far was outside these */
	uint32_t *sizes;			/* by group */

	size_t count;
	uint32_t *group_of;			/* by sample, in the order in which they came */
	uint64_t *columns[TB7_SAMPLE_COLUMNS];	/* likewise. Most are never touched */
	bool used[TB7_SAMPLE_COLUMNS];		/* the others hold zeroes */
	uint64_t *spare;
};

void sample_columns_init(struct sample_columns *buffer, struct tb7_writer *writer,
			 unsigned int nr_events);
void sample_columns_free(struct sample_columns *buffer);

/* Writes the writer's queued rows and the samples. */
void sample_columns_write(struct sample_columns *buffer);

/* For a @row that has only a CPU, an event, a thread, a time and a location. */
static inline void sample_columns_add_plain(struct sample_columns *buffer,
					    const struct tb7_sample *row)
{
	size_t group = row->cpu * buffer->nr_events + row->event, at = buffer->count++;

	buffer->columns[TB7_SAMPLE_COLUMN(thread)][at] = row->thread;
	buffer->columns[TB7_SAMPLE_COLUMN(time)][at] = row->time;
	buffer->columns[TB7_SAMPLE_COLUMN(location)][at] = row->location;
	buffer->group_of[at] = (uint32_t)group;
	if (!buffer->sizes[group]++) {
		buffer->first_group = MIN(buffer->first_group, group);
		buffer->nr_groups = MAX(buffer->nr_groups, group + 1);
	}
	if (at == TB7_MAX_ROWS - 1)
		sample_columns_write(buffer);
}

void sample_columns_add(struct sample_columns *buffer, const struct tb7_sample *row);

#endif

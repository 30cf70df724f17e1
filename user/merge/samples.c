// SPDX-License-Identifier: GPL-2.0
/* Interleaves the samples of a merge's inputs by time. It holds one chunk of each at once. */
#include <sys/param.h>

#include "merge/internal.h"
#include "profile/stack.h"
#include "uapi/sepdrv.h"

struct cursor {
	const struct merge *merge;
	const struct merge_input *input;
	uint64_t offset;
	bool done;
	uint64_t reach;		/* the latest time read from it so far */

	ARRAY(struct tb7_sample) held;
};

/* False for a sample that is left out. */
static bool translate(const struct merge *merge, const struct merge_input *input,
		      struct tb7_sample *sample)
{
	const struct tb7_event *event = &input->profile->events.items[sample->event];
	uint64_t kind = event->kind;
	uint64_t time = sample->time * input->profile->run.tick + input->shift;

	if (time < merge->from)
		return false;
	if (merge->from && (kind == SEP_EVENT_SWITCH || kind == TB7_EVENT_RUNNING)) {
		sample->weight = MIN(sample->weight, time - merge->from);
		sample->detail = MIN(sample->detail, sample->weight);
	}
	sample->time = time / MERGE_TICK_NS;
	if (event_is_weighted(&merge->events.items[input->events[sample->event]]))
		sample->period = sample_period(event, sample);
	sample->event = input->events[sample->event];
	renumber_sample(&input->numbers, sample, kind == SEP_EVENT_SWITCH);
	return true;
}

static const char *hold(void *context, const struct tb7_table *table)
{
	struct cursor *cursor = context;
	const struct profile *profile = cursor->input->profile;

	for (size_t i = 0; i < table->nr_rows; i++) {
		struct tb7_sample sample = ((const struct tb7_sample *)table->rows)[i];

		/* merge_events() checked them, but the file may have changed since. */
		if (sample.event >= profile->events.count ||
		    sample.thread >= profile->threads.count ||
		    sample.link >= (profile->events.items[sample.event].kind == SEP_EVENT_SWITCH ?
				    profile->threads.count : profile->regions.count))
			return "it changed while it was read";
		if (!translate(cursor->merge, cursor->input, &sample))
			continue;
		cursor->reach = MAX(cursor->reach, sample.time);
		*array_push(&cursor->held) = sample;
	}
	return NULL;
}

static int compare_times(const void *a, const void *b)
{
	return compare_u64(((const struct tb7_sample *)a)->time,
			   ((const struct tb7_sample *)b)->time);
}

/* The order in which the columns compress best. */
static int compare_columns(const void *left, const void *right)
{
	const struct tb7_sample *a = left, *b = right;

	return compare_u64(a->cpu, b->cpu) ?: compare_u64(a->event, b->event) ?:
	       compare_times(a, b);
}

/* Writes every held sample up to the time @until. */
static void release(struct merge *merge, struct cursor *cursors, uint64_t until)
{
	__autofree ARRAY(struct tb7_sample) due = {};

	for (struct cursor *cursor = cursors; cursor < cursors + merge->count; cursor++) {
		size_t kept = 0;

		array_for_each(sample, &cursor->held) {
			if (sample->time <= until)
				*array_push(&due) = *sample;
			else
				cursor->held.items[kept++] = *sample;
		}
		cursor->held.count = kept;
	}
	if (due.count > TB7_MAX_ROWS)
		array_sort(due.items, due.count, sizeof(*due.items), compare_times);
	for (size_t at = 0; at < due.count; at += TB7_MAX_ROWS) {
		size_t count = MIN(due.count - at, TB7_MAX_ROWS);

		array_sort(due.items + at, count, sizeof(*due.items), compare_columns);
		tb7_write(merge->writer, due.items + at, count);
	}
}

static struct cursor *slowest(struct cursor *cursors, size_t count)
{
	struct cursor *found = NULL;

	for (struct cursor *cursor = cursors; cursor < cursors + count; cursor++)
		if (!cursor->done && (!found || cursor->reach < found->reach))
			found = cursor;
	return found;
}

int merge_samples(struct merge *merge, struct error *err)
{
	struct cursor __autofree *cursors = xcalloc(merge->count, sizeof(*cursors));
	struct cursor *cursor;
	size_t nr_read = 0;
	int got = 0;

	for (size_t i = 0; i < merge->count; i++)
		cursors[i] = (struct cursor){ .merge = merge, .input = &merge->inputs[i] };
	/* No unread sample is older than the time that the slowest input has reached. */
	while (got >= 0 && (cursor = slowest(cursors, merge->count))) {
		if (++nr_read % merge->count == 0)
			release(merge, cursors, cursor->reach);
		got = tb7_scan_next(cursor->input->profile->reader, TB7_CHUNK_SAMPLES,
				    &cursor->offset, hold, cursor, err);
		cursor->done = !got;
	}
	release(merge, cursors, UINT64_MAX);
	for (size_t i = 0; i < merge->count; i++)
		free(cursors[i].held.items);
	return got < 0 ? -1 : 0;
}

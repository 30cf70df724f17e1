// SPDX-License-Identifier: GPL-2.0
/* Copies the samples of a merge's inputs, one file after another. */
#include <sys/param.h>

#include "merge/internal.h"
#include "profile/stack.h"
#include "uapi/sepdrv.h"

struct copying {
	struct merge *merge;
	struct merge_source *source;
};

/* False for a sample that is left out. */
static bool translate(const struct merge *merge, const struct merge_source *source,
		      struct tb7_sample *sample)
{
	const struct tb7_event *event = &source->profile->events.items[sample->event];
	uint64_t time = sample->time * source->profile->run.tick + source->input->shift;

	if (time < merge->from)
		return false;
	if (merge->from && event_is_timed(event)) {
		sample->weight = MIN(sample->weight, time - merge->from);
		sample->detail = MIN(sample->detail, sample->weight);
	}
	sample->time = time / MERGE_TICK_NS;
	sample->event = source->input->events[sample->event].number;
	if (event_is_weighted(&merge->events.items[sample->event]))
		sample->period = sample_period(event, sample);
	renumber_sample(&source->numbers, sample, event->kind == SEP_EVENT_SWITCH);
	return true;
}

static void write_samples(struct merge *merge)
{
	tb7_write(merge->writer, merge->samples.items, merge->samples.count);
	merge->samples.count = 0;
}

static void copy_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	const struct copying *copying = context;
	struct merge_source *source = copying->source;
	struct merge *merge = copying->merge;

	if (merge->samples.count + count > TB7_MAX_ROWS)
		write_samples(merge);
	for (size_t i = 0; i < count; i++) {
		struct tb7_sample sample = samples[i];

		if (!(sample.flags & TB7_SAMPLE_IDLE))
			source->amounts[sample.event] += sample_amount(source->profile, &sample);
		if (translate(merge, source, &sample))
			*array_push(&merge->samples) = sample;
	}
}

int merge_samples(struct merge *merge, struct merge_source *source, struct error *err)
{
	return recorded_each_sample(source->profile, copy_samples,
				    &(struct copying){ merge, source }, err);
}

void merge_samples_finish(struct merge *merge)
{
	write_samples(merge);
	free(merge->samples.items);
}

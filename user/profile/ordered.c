// SPDX-License-Identifier: GPL-2.0
/* Sorts the samples by time as they are read. */
#include "profile/sample_sort.h"

/* The chunks of one collection overlap far less than this. Those of a merge may all overlap. */
#define MAX_HELD (1U << 18)

struct ordering {
	profile_samples_fn *visit;
	void *context;

	ARRAY(uint64_t) earliest;	/* by chunk: the first time in it or any later one */
	size_t chunk;

	ARRAY(struct tb7_sample) held;
	size_t left_over;		/* how many of @held the last sort left behind */

	uint64_t count;
	struct sample_sort *sort;	/* takes all the rest, once too many were held */
	struct error *err;
	bool failed;
};

static void note_chunk(void *context, const struct tb7_sample *samples, size_t count)
{
	struct ordering *ordering = context;
	uint64_t earliest = UINT64_MAX;

	for (size_t i = 0; i < count; i++)
		if (samples[i].time < earliest)
			earliest = samples[i].time;
	*array_push(&ordering->earliest) = earliest;
	ordering->count += count;
}

static void spill(struct ordering *ordering)
{
	if (!ordering->sort && !ordering->failed)
		ordering->sort = sample_sort_new(ordering->count, ordering->err);
	ordering->failed = !ordering->sort;
	array_sort(ordering->held.items, ordering->held.count, sizeof(struct tb7_sample),
		   compare_sample_times);
	if (ordering->sort)
		sample_sort_add_run(ordering->sort, ordering->held.items, ordering->held.count);
	ordering->held.count = 0;
}

static void take_chunk(void *context, const struct tb7_sample *samples, size_t count)
{
	struct ordering *ordering = context;
	size_t next = ++ordering->chunk, ready = 0;
	uint64_t until = UINT64_MAX;
	struct tb7_sample *held;

	if (next < ordering->earliest.count)
		until = ordering->earliest.items[next];
	for (size_t i = 0; i < count; i++)
		if (!(samples[i].flags & TB7_SAMPLE_IDLE))
			*array_push(&ordering->held) = samples[i];
	if (ordering->held.count > MAX_HELD)
		spill(ordering);
	if (ordering->sort || ordering->failed)
		return;
	if (until != UINT64_MAX && ordering->held.count < 2 * ordering->left_over)
		return;
	held = ordering->held.items;
	array_sort(held, ordering->held.count, sizeof(*held), compare_sample_times);
	while (ready < ordering->held.count && held[ready].time <= until)
		ready++;
	ordering->left_over = ordering->held.count - ready;
	if (!ready)
		return;
	ordering->visit(ordering->context, held, ready);
	ordering->held.count = ordering->left_over;
	memmove(held, held + ready, ordering->held.count * sizeof(*held));
}

int ordered_each_sample(struct profile *profile, profile_samples_fn *visit, void *context,
			struct error *err)
{
	struct ordering ordering = { .visit = visit, .context = context, .err = err };
	int result = profile_each_sample(profile, note_chunk, &ordering, err);
	uint64_t *earliest = ordering.earliest.items;

	for (size_t i = ordering.earliest.count; i > 1; i--)
		if (earliest[i - 1] < earliest[i - 2])
			earliest[i - 2] = earliest[i - 1];
	if (!result)
		result = profile_each_sample(profile, take_chunk, &ordering, err);
	if (!result && ordering.sort)
		spill(&ordering);
	free(earliest);
	free(ordering.held.items);
	if (!result && ordering.sort)
		result = sample_sort_finish(ordering.sort, visit, context, err);
	sample_sort_free(ordering.sort);
	return ordering.failed ? -1 : result;
}

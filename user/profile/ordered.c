// SPDX-License-Identifier: GPL-2.0
/* Sorts the samples by time as they are read. */
#include "profile/profile.h"

/* Chunks overlap far less than this. Beyond it, samples go out of order to bound the memory. */
#define MAX_HELD (1U << 21)

struct ordering {
	profile_samples_fn *visit;
	void *context;

	ARRAY(uint64_t) earliest;	/* by chunk: the first time in it or any later one */
	size_t chunk;

	ARRAY(struct tb7_sample) held;
	size_t left_over;		/* how many of @held the last sort left behind */
};

static void note_chunk(void *context, const struct tb7_sample *samples, size_t count)
{
	struct ordering *ordering = context;
	uint64_t earliest = UINT64_MAX;

	for (size_t i = 0; i < count; i++)
		if (samples[i].time < earliest)
			earliest = samples[i].time;
	*array_push(&ordering->earliest) = earliest;
}

static int compare_times(const void *left, const void *right)
{
	const struct tb7_sample *a = left, *b = right;

	return compare_u64(a->time, b->time) ?: compare_u64(a->cpu, b->cpu);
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
		until = UINT64_MAX;
	if (until != UINT64_MAX && ordering->held.count < 2 * ordering->left_over)
		return;
	held = ordering->held.items;
	array_sort(held, ordering->held.count, sizeof(*held), compare_times);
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
	struct ordering ordering = { .visit = visit, .context = context };
	int result = profile_each_sample(profile, note_chunk, &ordering, err);
	uint64_t *earliest = ordering.earliest.items;

	for (size_t i = ordering.earliest.count; i > 1; i--)
		if (earliest[i - 1] < earliest[i - 2])
			earliest[i - 2] = earliest[i - 1];
	if (!result)
		result = profile_each_sample(profile, take_chunk, &ordering, err);
	free(earliest);
	free(ordering.held.items);
	return result;
}

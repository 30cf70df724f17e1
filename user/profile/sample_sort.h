/* SPDX-License-Identifier: GPL-2.0 */
/* An external merge sort, by time, for more samples than memory should hold. */
#ifndef SEP_PROFILE_SAMPLE_SORT_H
#define SEP_PROFILE_SAMPLE_SORT_H

#include "profile/profile.h"

struct sample_sort;

static inline int compare_sample_times(const void *left, const void *right)
{
	const struct tb7_sample *a = left, *b = right;

	return compare_u64(a->time, b->time) ?: compare_u64(a->cpu, b->cpu);
}

/* For about @count samples. */
struct sample_sort *sample_sort_new(uint64_t count, struct error *err);
void sample_sort_free(struct sample_sort *sort);

/* @samples are in order among themselves. */
void sample_sort_add_run(struct sample_sort *sort, const struct tb7_sample *samples, size_t count);
/* Gives all the runs' samples in order. */
int sample_sort_finish(struct sample_sort *sort, profile_samples_fn *visit, void *context,
		       struct error *err);

#endif

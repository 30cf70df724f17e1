// SPDX-License-Identifier: GPL-2.0
#include "profile/gaps.h"

#include <math.h>

void gaps_find(struct gaps *gaps, const struct profile *profile)
{
	double duration = fmax(profile_seconds(profile, profile->end.time), 0);
	/* By CPU: the index of its open gap plus 1, or 0. */
	size_t __autofree *down = xcalloc(TB7_MAX_CPU + 1, sizeof(*down));
	bool paused = false;

	*gaps = (struct gaps){ .duration = duration };
	array_for_each(marker, &profile->markers) {
		double time = fmin(fmax(profile_seconds(profile, marker->time), 0), duration);
		struct gap gap = { time, duration, (unsigned int)marker->cpu };

		if (marker->kind == TB7_MARKER_PAUSE && !paused && (time < duration || !time)) {
			*array_push(&gaps->pauses) = gap;
			paused = true;
		} else if (marker->kind == TB7_MARKER_RESUME && paused) {
			gaps->pauses.items[gaps->pauses.count - 1].end = time;
			paused = false;
		} else if (marker->kind == TB7_MARKER_CPU_DOWN && !down[gap.cpu]) {
			*array_push(&gaps->cpus) = gap;
			down[gap.cpu] = gaps->cpus.count;
		} else if (marker->kind == TB7_MARKER_CPU_UP && down[gap.cpu]) {
			gaps->cpus.items[down[gap.cpu] - 1].end = time;
			down[gap.cpu] = 0;
		}
	}
	array_for_each(pause, &gaps->pauses)
		gaps->paused += pause->end - pause->start;
}

double gaps_paused_within(const struct gaps *gaps, double start, double end)
{
	double paused = 0;

	for (size_t i = partition_point(j, gaps->pauses.count, gaps->pauses.items[j].end <= start);
	     i < gaps->pauses.count && gaps->pauses.items[i].start < end; i++)
		paused += fmax(fmin(gaps->pauses.items[i].end, end) -
			       fmax(gaps->pauses.items[i].start, start), 0);
	return paused;
}

void gaps_free(struct gaps *gaps)
{
	free(gaps->pauses.items);
	free(gaps->cpus.items);
}

// SPDX-License-Identifier: GPL-2.0
#include "profile/gaps.h"

#include <math.h>

void gaps_find(struct gaps *gaps, const struct profile *profile)
{
	double duration = fmax(profile_seconds(profile, profile->end.time), 0);
	size_t *down = xcalloc(TB7_MAX_CPU + 1, sizeof(*down));	/* its open gap, plus 1 */
	bool paused = false;

	*gaps = (struct gaps){ .duration = duration };
	for (size_t i = 0; i < profile->moments.count; i++) {
		const struct tb7_moment *moment = &profile->moments.items[i];
		double time = fmin(fmax(profile_seconds(profile, moment->time), 0), duration);
		struct gap gap = { time, duration, (unsigned int)moment->cpu };

		if (moment->kind == TB7_MOMENT_PAUSE && !paused) {
			*array_push(&gaps->pauses) = gap;
			paused = true;
		} else if (moment->kind == TB7_MOMENT_RESUME && paused) {
			gaps->pauses.items[gaps->pauses.count - 1].end = time;
			paused = false;
		} else if (moment->kind == TB7_MOMENT_CPU_DOWN && !down[gap.cpu]) {
			*array_push(&gaps->cpus) = gap;
			down[gap.cpu] = gaps->cpus.count;
		} else if (moment->kind == TB7_MOMENT_CPU_UP && down[gap.cpu]) {
			gaps->cpus.items[down[gap.cpu] - 1].end = time;
			down[gap.cpu] = 0;
		}
	}
	for (size_t i = 0; i < gaps->pauses.count; i++)
		gaps->paused += gaps->pauses.items[i].end - gaps->pauses.items[i].start;
	free(down);
}

void gaps_free(struct gaps *gaps)
{
	free(gaps->pauses.items);
	free(gaps->cpus.items);
}

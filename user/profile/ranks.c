// SPDX-License-Identifier: GPL-2.0
#include "profile/ranks.h"

#include "base/ranges.h"
#include "base/text.h"

bool profile_has_ranks(const struct profile *profile)
{
	array_for_each(process, &profile->processes)
		if (process->rank)
			return true;
	return false;
}

bool ranks_find_threads(const struct profile *profile, const char *list, bool *matched)
{
	struct ranges __autofree ranks = {};
	bool found = false;

	ranges_parse(&ranks, list);
	for (size_t thread = 0; thread < profile->threads.count; thread++) {
		uint64_t rank = profile_process_of(profile, thread)->rank;

		if (rank && ranges_have(&ranks, rank - 1))
			found = matched[thread] = true;
	}
	return found;
}

static int compare_numbers(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

int ranks_refuse(const struct profile *profile, const char *list, const char *origin,
		 struct error *err)
{
	uint64_t __autofree *all = xcalloc(profile->threads.count, sizeof(*all));
	struct ranges __autofree ranks = {};
	char __autofree *text = NULL;

	for (size_t thread = 0; thread < profile->threads.count; thread++)
		all[thread] = profile_process_of(profile, thread)->rank;
	array_sort(all, profile->threads.count, sizeof(*all), compare_numbers);
	for (size_t i = 0; i < profile->threads.count; i++)
		if (all[i])
			ranges_append(&ranks, all[i] - 1, all[i] - 1);
	if (!ranks.count)
		return error_set(err, STATUS_FAILED,
				 "%s has no samples of any rank. Collect with 'mpirun sep -start -- PROGRAM', or likewise under srun.",
				 origin);
	text = ranges_text(&ranks, RANKS_MOST_LISTED);
	return error_set(err, STATUS_FAILED, "%s has no samples of rank %s. It has %s.", origin,
			 quoted(list), text);
}

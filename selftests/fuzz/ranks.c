// SPDX-License-Identifier: GPL-2.0
/* The environment of a sampled process, and lists of ranks. */
#include "base/ranges.h"
#include "fuzz/fuzz.h"
#include "sys/job.h"

static bool parse_list(struct bytes input)
{
	char __autofree *text = fuzz_text(&input, '\0'), *written = NULL;
	struct ranges __autofree ranges = {};
	struct ranges __autofree again = {};

	if (!ranges_parse(&ranges, text))
		return false;
	written = ranges_text(&ranges, SIZE_MAX);
	assert(ranges_parse(&again, written) && again.count == ranges.count);
	assert(ranges_count(&again) == ranges_count(&ranges));
	array_for_each(range, &ranges)
		assert(ranges_have(&again, range->last) && !ranges_have(&again, range->last + 1));
	return true;
}

bool fuzz_ranks(struct bytes input)
{
	struct job_rank rank = job_rank_parse((const char *)input.at ?: "", input.left, 0);

	assert(rank.rank < (rank.size ?: JOB_MOST_RANKS));
	assert(!rank.job[strspn(rank.job, "0123456789abcdef.")]);
	return parse_list(input) || rank.is_rank;
}

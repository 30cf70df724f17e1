// SPDX-License-Identifier: GPL-2.0
#include "collect/survivors.h"

#include <sys/param.h>

#include "base/numbering.h"

static int compare_survivors(const void *a, const void *b)
{
	return compare_u64(((const struct survivor *)a)->id, ((const struct survivor *)b)->id);
}

void survivors_add(struct survivors *survivors, uint32_t pid, uint32_t tid, uint64_t born)
{
	*array_push(&survivors->list) = (struct survivor){ pair_of(pid, tid), born, UINT64_MAX };
}

void survivors_sort(struct survivors *survivors)
{
	array_sort(survivors->list.items, survivors->list.count, sizeof(struct survivor),
		   compare_survivors);
}

static struct survivor *find(const struct survivors *survivors, uint32_t pid, uint32_t tid)
{
	struct survivor key = { .id = pair_of(pid, tid) };

	if (!survivors->list.count)
		return NULL;
	return bsearch(&key, survivors->list.items, survivors->list.count, sizeof(key),
		       compare_survivors);
}

void survivors_replace(struct survivors *survivors, uint32_t pid, uint32_t tid, uint64_t time)
{
	struct survivor *survivor = find(survivors, pid, tid);

	if (survivor)
		survivor->replaced = MIN(survivor->replaced, time);
}

bool survivors_are_same(const void *survivors, uint32_t pid, uint32_t tid, uint64_t before,
			uint64_t after)
{
	const struct survivor *survivor = find(survivors, pid, tid);

	return !pid || (survivor && survivor->born <= before && after <= survivor->replaced);
}

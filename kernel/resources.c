// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

#include "resources.h"

struct workqueue_struct *sep_workqueue, *sep_locking_workqueue;
DEFINE_PER_CPU(struct sep_throttle, sep_shared_throttle);

static atomic_long_t charged;

static size_t budget(void)
{
	return totalram_pages() / 4 * PAGE_SIZE;
}

/* The budget's first half is first come, first served. The second is kept as equal shares. */
size_t sep_memory_fair_share(void)
{
	size_t half = budget() / 2, used = atomic_long_read(&charged);

	return max(half - min(used, half), half / SEP_MAX_COLLECTIONS);
}

bool sep_memory_charge(size_t bytes)
{
	if (atomic_long_add_return(bytes, &charged) <= budget())
		return true;
	sep_memory_uncharge(bytes);
	return false;
}

void sep_memory_uncharge(size_t bytes)
{
	atomic_long_sub(bytes, &charged);
}

int sep_resources_init(void)
{
	sep_workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!sep_workqueue)
		return -ENOMEM;
	sep_locking_workqueue = alloc_workqueue(KBUILD_MODNAME "_locks",
						WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!sep_locking_workqueue)
		destroy_workqueue(sep_workqueue);
	return sep_locking_workqueue ? 0 : -ENOMEM;
}

void sep_resources_exit(void)
{
	destroy_workqueue(sep_locking_workqueue);
	destroy_workqueue(sep_workqueue);
}

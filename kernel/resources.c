// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

#include "resources.h"

struct workqueue_struct *sep_workqueue;

static atomic_long_t taken;

bool sep_memory_take(size_t bytes)
{
	if (atomic_long_add_return(bytes, &taken) <= totalram_pages() / 4 * PAGE_SIZE)
		return true;
	sep_memory_return(bytes);
	return false;
}

void sep_memory_return(size_t bytes)
{
	atomic_long_sub(bytes, &taken);
}

int sep_resources_init(void)
{
	sep_workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_HIGHPRI, 0);
	return sep_workqueue ? 0 : -ENOMEM;
}

void sep_resources_exit(void)
{
	destroy_workqueue(sep_workqueue);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* Records of mappings as they are made. */
#ifndef SEP_MAPS_H
#define SEP_MAPS_H

#include <linux/kprobes.h>
#include <linux/llist.h>
#include <linux/mm.h>
#include <linux/workqueue.h>

#include "collection.h"

struct sep_maps {
	struct sep_collection *collection;
	struct kprobe probe;
	bool watching;
	u32 seen[256];		/* hashes of the files that were last mapped as code */

	/* Mappings whose paths a worker has yet to add: see defer(). */
	struct sep_pending_map *pool;
	struct llist_head free;
	raw_spinlock_t free_lock;
	struct llist_head pending;
	struct irq_work kick;
	struct work_struct work;
};

void sep_maps_watch(struct sep_maps *maps);
void sep_maps_unwatch(struct sep_maps *maps);
/* On return, every mapping made before the call is in a ring. */
void sep_maps_flush(struct sep_maps *maps);

static inline bool sep_map_is_wanted(struct sep_collection *col, struct vm_area_struct *vma)
{
	return vma->vm_flags & VM_EXEC || col->data_maps;
}

/* Fills SEP_MAX_RECORD bytes at most. False for a task outside the pid namespace. */
bool sep_map_describe(struct sep_collection *col, struct sep_map *record,
		      struct task_struct *task, struct vm_area_struct *vma);

#endif

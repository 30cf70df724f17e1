// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "maps.h"
#include "process_walk.h"
#include "snapshot.h"
#include "tasks.h"

struct snapshot {
	struct sep_collection *collection;
	struct sep_reply *reply;
	struct sep_map *map;
};

static int add_name(struct snapshot *snapshot, struct task_struct *task)
{
	struct sep_task record;
	bool visible;

	rcu_read_lock();
	visible = pid_alive(task) &&
		  sep_task_describe(snapshot->collection, &record, SEP_RECORD_NAME, task,
				    rcu_dereference(task->real_parent), task->comm);
	rcu_read_unlock();
	return visible ? sep_reply_add(snapshot->reply, &record, sizeof(record)) : 0;
}

static int add_maps(struct snapshot *snapshot, struct task_struct *task, struct mm_struct *mm)
{
	struct sep_map *map = snapshot->map;
	struct vm_area_struct *vma;
	int err = mmap_read_lock_killable(mm);

	if (err)
		return err;
	for (vma = find_vma(mm, 0); vma && !err; vma = find_vma(mm, vma->vm_end))
		if (sep_map_is_wanted(snapshot->collection, vma) &&
		    sep_map_describe(snapshot->collection, map, task, vma))
			err = sep_reply_add(snapshot->reply, map, map->head.size);
	mmap_read_unlock(mm);
	return err;
}

static int add_process(struct task_struct **threads, unsigned int nr_threads, void *data)
{
	struct snapshot *snapshot = data;
	unsigned int i;
	int err = 0;

	if (!task_tgid_nr_ns(threads[0], snapshot->collection->pid_ns) ||
	    !sep_target_may_contain(&snapshot->collection->target, threads[0]))
		return 0;
	for (i = 0; i < nr_threads && !err; i++)
		err = add_name(snapshot, threads[i]);

	/* The first thread may have exited and left the others running. */
	for (i = 0; i < nr_threads && !err; i++) {
		struct mm_struct *mm = get_task_mm(threads[i]);

		if (mm) {
			err = add_maps(snapshot, threads[i], mm);
			mmput(mm);
			break;
		}
	}
	return err;
}

int sep_snapshot_take(struct sep_collection *col, struct sep_reply *reply)
{
	struct snapshot snapshot = { col, reply, kmalloc(SEP_MAX_RECORD, GFP_KERNEL) };
	int err = snapshot.map ? sep_process_walk(add_process, &snapshot) : -ENOMEM;

	kfree(snapshot.map);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "process_walk.h"

/* Takes a reference to each task that fits, and returns how many tasks there are. */
static unsigned int get_tasks(struct task_struct **tasks, unsigned int room)
{
	struct task_struct *process, *thread;
	unsigned int count = 0;

	rcu_read_lock();
	for_each_process_thread(process, thread) {
		if (count < room)
			tasks[count] = get_task_struct(thread);
		count++;
	}
	rcu_read_unlock();
	return count;
}

static void put_tasks(struct task_struct **tasks, unsigned int count)
{
	while (count--)
		put_task_struct(tasks[count]);
	kvfree(tasks);
}

int sep_process_walk(int (*visit)(struct task_struct **threads, unsigned int nr_threads,
				  void *data), void *data)
{
	unsigned int room = 0, count, first, end;
	struct task_struct **tasks = NULL;
	int err = 0;

	while ((count = get_tasks(tasks, room)) > room) {
		put_tasks(tasks, room);
		room = count + count / 4;
		tasks = kvmalloc_array(room, sizeof(*tasks), GFP_KERNEL_ACCOUNT);
		if (!tasks)
			return -ENOMEM;
	}
	for (first = 0; first < count && !err; first = end) {
		end = first + 1;
		while (end < count && same_thread_group(tasks[first], tasks[end]))
			end++;
		err = fatal_signal_pending(current) ? -EINTR :
						      visit(tasks + first, end - first, data);
		cond_resched();
	}
	put_tasks(tasks, count);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "resources.h"
#include "target.h"

#define BITMAP_BYTES	(PID_MAX_LIMIT / BITS_PER_BYTE)

static bool add_process(struct sep_target *target, u32 pid)
{
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_vpid(pid), PIDTYPE_PID);
	if (task)
		set_bit(task->tgid, target->processes);
	rcu_read_unlock();
	return task;
}

static int init_processes(struct sep_target *target, const u32 __user *pids, u32 count)
{
	bool found = false;
	u32 pid;

	if (!sep_memory_charge(BITMAP_BYTES))
		return -ENOMEM;
	target->processes = kvzalloc(BITMAP_BYTES, GFP_KERNEL_ACCOUNT);
	if (!target->processes) {
		sep_memory_uncharge(BITMAP_BYTES);
		return -ENOMEM;
	}
	while (count--) {
		if (get_user(pid, pids++))
			return -EFAULT;
		found |= add_process(target, pid);
	}
	return found ? 0 : -ESRCH;
}

static int init_cgroup(struct sep_target *target, int fd)
{
#ifdef CONFIG_CGROUPS
	struct cgroup *cgroup = cgroup_get_from_fd(fd);

	if (IS_ERR(cgroup))
		return PTR_ERR(cgroup);
	target->cgroup = cgroup;
	return 0;
#else
	return -EOPNOTSUPP;
#endif
}

int sep_target_init(struct sep_target *target, const struct sep_reserve *request)
{
	bool by_cgroup = request->flags & SEP_RESERVE_CGROUP;

	if (request->nr_pids > SEP_MAX_PIDS || !request->nr_pids != !request->pids ||
	    (by_cgroup ? request->nr_pids : request->cgroup_fd))
		return -EINVAL;
	if (!by_cgroup && !request->nr_pids)
		return 0;
	if (!IS_ENABLED(CONFIG_TRACEPOINTS))
		return -EOPNOTSUPP;
	return by_cgroup ? init_cgroup(target, request->cgroup_fd) :
			   init_processes(target, u64_to_user_ptr(request->pids), request->nr_pids);
}

void sep_target_destroy(struct sep_target *target)
{
	if (target->processes)
		sep_memory_uncharge(BITMAP_BYTES);
	kvfree(target->processes);
#ifdef CONFIG_CGROUPS
	if (target->cgroup)
		cgroup_put(target->cgroup);
#endif
}

/* A process's bit is not cleared at its exit, but here, when its pid is reused. */
void sep_target_fork(struct sep_target *target, struct task_struct *parent,
		     struct task_struct *child)
{
	if (!target->processes || child->tgid == parent->tgid)
		return;
	clear_bit(child->tgid, target->processes);
	/*
	 * sep_target_add_descendants() may have just set the bit that we cleared. It had then seen
	 * the parent's bit, so after this barrier we see that too, and set the child's again.
	 */
	smp_mb__after_atomic();
	if (test_bit(parent->tgid, target->processes))
		set_bit(child->tgid, target->processes);
}

/* A reparented child can come before its parent in the list, so the walk is repeated. */
void sep_target_add_descendants(struct sep_target *target)
{
	bool added = target->processes;
	struct task_struct *process;

	while (added) {
		added = false;
		rcu_read_lock();
		for_each_process(process) {
			pid_t parent = rcu_dereference(process->real_parent)->tgid;

			if (test_bit(parent, target->processes))
				added |= !test_and_set_bit(process->tgid, target->processes);
		}
		rcu_read_unlock();
		cond_resched();
	}
}

bool sep_target_contains(const struct sep_target *target, struct task_struct *task)
{
	bool inside;

	if (!target->cgroup)
		return sep_target_may_contain(target, task);
	rcu_read_lock();
	inside = task_under_cgroup_hierarchy(task, target->cgroup);
	rcu_read_unlock();
	return inside;
}

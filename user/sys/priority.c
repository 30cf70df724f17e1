// SPDX-License-Identifier: GPL-2.0
#include "sys/priority.h"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BEST_NICE	(-20)
/* Since Linux 6.12, a task that asks for a shorter slice preempts those with a longer one. */
#define SHORT_SLICE_NS	100000

static bool set_priority(int nice, unsigned long slice_ns, unsigned long flags)
{
	struct sched_attr attr = {
		.size = sizeof(attr),
		.sched_policy = SCHED_NORMAL,
		.sched_flags = flags,
		.sched_nice = nice,
		.sched_runtime = slice_ns,
	};

	return !syscall(SYS_sched_setattr, 0, &attr, 0);
}

bool priority_raise(void)
{
	if (syscall(SYS_sched_getscheduler, 0) != SCHED_NORMAL || getpriority(PRIO_PROCESS, 0))
		return false;
	return set_priority(BEST_NICE, SHORT_SLICE_NS, SCHED_FLAG_RESET_ON_FORK) ||
	       set_priority(0, SHORT_SLICE_NS, 0);
}

void priority_restore(bool *raised)
{
	if (*raised)
		set_priority(0, 0, 0);
	*raised = false;
}

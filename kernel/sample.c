// SPDX-License-Identifier: GPL-2.0
#include "sample.h"

bool sep_sample_translate_ids(struct task_struct *task, struct sep_cpu *cpu,
			      struct sep_sample *sample)
{
	u32 pid = 0, tid = 0;

	if (task->pid) {
		pid = task_tgid_nr_ns(task, cpu->pid_ns);
		tid = task_pid_nr_ns(task, cpu->pid_ns);
		if (!pid || !tid) {
			sep_ring_count(&cpu->ring.control->foreign_samples, 1);
			return false;
		}
	}
	sample->head.pid = pid;
	sample->head.tid = tid;
	return true;
}

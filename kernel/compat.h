/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The differences between the kernels that we build on; x86/asm_compat.h has those of x86.
 * Distributions backport under old version numbers, so differences are found by compiling: Kbuild
 * tries each PROBE_X section below and defines HAVE_X for those that the kernel accepts.
 */
#ifndef SEP_COMPAT_H
#define SEP_COMPAT_H

#include "x86/asm_compat.h"

#ifdef PROBING

#ifdef PROBE_BASELINE
#include <linux/fs.h>
void probe(struct file *file) { get_file(file); }
#endif

#ifdef PROBE_HRTIMER_SETUP
#include <linux/hrtimer.h>
void probe(void) { hrtimer_setup(NULL, NULL, 0, 0); }
#endif

#ifdef PROBE_VM_FLAGS_SET
#include <linux/mm.h>
void probe(struct vm_area_struct *vma) { vm_flags_set(vma, 0); }
#endif

#ifdef PROBE_FILE_OPEN_ROOT_MNT
#include <linux/fs.h>
void probe(void) { file_open_root_mnt(NULL, "", 0, 0); }
#endif

#ifdef PROBE_FILE_USER_PATH
#include <linux/fs.h>
void probe(struct file *file) { file_user_path(file); }
#endif

#ifdef PROBE_INODE_GET_MTIME
#include <linux/fs.h>
void probe(struct inode *inode) { inode_get_mtime(inode); }
#endif

#ifdef PROBE_VMA_RBTREE
#include <linux/mm_types.h>
struct rb_node *probe(struct mm_struct *mm) { return mm->mm_rb.rb_node; }
#endif

#ifdef PROBE_EXIT_GROUP_DEAD
#include <trace/events/sched.h>
void probe(void (*call)(void *, struct task_struct *, bool))
{
	check_trace_callback_type_sched_process_exit(call);
}
#endif

#ifdef PROBE_SWITCH_PREV_STATE
#include <trace/events/sched.h>
void probe(void (*call)(void *, bool, struct task_struct *, struct task_struct *, unsigned int))
{
	check_trace_callback_type_sched_switch(call);
}
#endif

#ifdef PROBE_SAMPLE_FLAGS
#include <linux/perf_event.h>
u64 probe(struct perf_sample_data *data) { return data->sample_flags; }
#endif

#ifdef PROBE_EXEC_STATE
#include <linux/sched.h>
#include <linux/sched/exec_state.h>
bool probe(struct task_struct *task) { return rcu_dereference_raw(task->exec_state)->dumpable; }
#endif

#ifdef PROBE_ONE_PERF_CONTEXT
#include <linux/sched.h>
struct perf_event_context *probe(struct task_struct *task) { return task->perf_event_ctxp; }
#endif

#else /* PROBING */

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <linux/sched/coredump.h>

#include "probed.h"

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, unsigned long flags)
{
	vma->vm_flags |= flags;
}
#endif

#ifndef HAVE_FILE_OPEN_ROOT_MNT
#define file_open_root_mnt(mnt, name, flags, mode) \
	file_open_root((mnt)->mnt_root, mnt, name, flags, mode)
#endif

#ifndef HAVE_FILE_USER_PATH
#define file_user_path(file)	(&(file)->f_path)
#endif

#ifndef HAVE_INODE_GET_MTIME
#define inode_get_mtime(inode)	((inode)->i_mtime)
#endif

#ifdef HAVE_VMA_RBTREE
/* There find_vma() uses the task's vmacache, which an interrupt can find half flushed. */
static inline struct vm_area_struct *sep_find_vma(struct mm_struct *mm, unsigned long address)
{
	struct rb_node *node = mm->mm_rb.rb_node;

	while (node) {
		struct vm_area_struct *vma = rb_entry(node, struct vm_area_struct, vm_rb);

		if (address >= vma->vm_start && address < vma->vm_end)
			return vma;
		node = address < vma->vm_start ? node->rb_left : node->rb_right;
	}
	return NULL;
}
#else
#define sep_find_vma	find_vma
#endif

/* Control-flow integrity wants a probe to have exactly its tracepoint's parameters. */
#ifdef HAVE_EXIT_GROUP_DEAD
#define SEP_EXIT_PARAMETERS	struct task_struct *task, bool group_dead
#else
#define SEP_EXIT_PARAMETERS	struct task_struct *task
#endif

#ifdef HAVE_SWITCH_PREV_STATE
#define SEP_SWITCH_PARAMETERS \
	bool preempt, struct task_struct *prev, struct task_struct *next, unsigned int prev_state
#else
#define SEP_SWITCH_PARAMETERS	bool preempt, struct task_struct *prev, struct task_struct *next
#endif

#ifndef task_is_running
#define task_is_running(task)	(READ_ONCE((task)->state) == TASK_RUNNING)
#endif

/* Whether a PERF_SAMPLE_* field of @data is valid. Older kernels initialize every field. */
static inline bool sep_sample_data_has(const struct perf_sample_data *data, u64 field)
{
#ifdef HAVE_SAMPLE_FLAGS
	return data->sample_flags & field;
#else
	return true;
#endif
}

/* The perf context of a task's hardware events, or NULL. The caller is in an RCU read section. */
static inline struct perf_event_context *sep_perf_context_of(struct task_struct *task)
{
#ifdef HAVE_ONE_PERF_CONTEXT
	return rcu_dereference_raw(task->perf_event_ctxp);
#else
	return rcu_dereference_raw(task->perf_event_ctxp[perf_hw_context]);
#endif
}

#ifdef HAVE_EXEC_STATE
#include <linux/sched/exec_state.h>

/* The kernel's accessor is not exported. The caller is an interrupt, and so an RCU reader. */
static inline bool sep_task_is_dumpable(struct task_struct *task)
{
	const struct task_exec_state *state = rcu_dereference_raw(task->exec_state);

	return state && READ_ONCE(state->dumpable) == TASK_DUMPABLE_OWNER;
}
#else
static inline bool sep_task_is_dumpable(struct task_struct *task)
{
	return get_dumpable(task->mm) == SUID_DUMP_USER;
}
#endif

/* On PREEMPT_RT any other irq_work runs in a thread, which a real-time task can starve. */
static inline void sep_irq_work_init_hard(struct irq_work *work,
					  void (*function)(struct irq_work *))
{
#ifdef IRQ_WORK_INIT_HARD
	*work = IRQ_WORK_INIT_HARD(function);
#else
	init_irq_work(work, function);
	atomic_set(&work->flags, IRQ_WORK_HARD_IRQ);
#endif
}

#ifndef PF_USER_WORKER
#define PF_USER_WORKER		0
#endif

#endif /* PROBING */
#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A collection: its events, a ring for each CPU, and the engines that fill the rings.
 *
 * The caller serializes these functions. @sampling, @suspended and @up change only under the CPU
 * hotplug lock, which keeps the hotplug callbacks out.
 */
#ifndef SEP_COLLECTION_H
#define SEP_COLLECTION_H

#include <linux/cpumask.h>
#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/spinlock.h>

#include "period.h"
#include "ring.h"
#include "sampling_gate.h"
#include "shared_pages.h"
#include "target.h"
#include "throttle.h"
#include "walk/script_table.h"

#define SEP_NO_EVENT	(-1)

struct sep_collection;
struct sep_engine_ops;

/* A sample that lacks its user stack. @gap bytes follow its @nr_kernel frames. */
struct sep_user_request {
	struct pt_regs *regs;
	u32 nr_kernel;
	u32 gap;
	enum sep_script_mode mode;	/* but COPY stands for RULES too */
};

struct sep_cpu {
	struct sep_ring ring;
	/* Copied from the collection, so that a sample touches no cache line that CPUs share. */
	struct pid_namespace *pid_ns;	/* NULL for the initial one */
	unsigned int max_frames;
	unsigned int stack_size;
	u32 stack_events;		/* a bit for each event whose samples have a stack */
	bool reads_scripts;		/* see sep_collection_read_scripts() */
	unsigned int max_sample;	/* in bytes */
	u64 max_charge;			/* from sep_throttle_max_charge() */
	u64 ns_per_cycle;		/* of sep_arch_cycles(), in units of 2^-16 */

	struct sep_collection *collection;
	unsigned int id;
	enum sep_gate gate;
	/*
	 * The target's task that the gate was opened for, or NULL without a target. It is set at
	 * sched_switch, shortly before that task becomes current.
	 */
	struct task_struct *task;
	void *counters;			/* private to the hardware engine */
	struct sep_timer *timer;
	struct sep_walker *walkers;	/* NULL unless user stacks are walked by rules */
	struct sep_script_env *scripts;	/* NULL without SEP_RESERVE_SCRIPTS */

	/* For the shared engine. A task's counter can overflow here even if the CPU is not up. */
	bool defers_stack;		/* of the sample at hand: see x86/deferred_stack.h */
	struct sep_user_request deferred;	/* pending unless its @regs are NULL */
	struct {
		struct sep_period period;
		u64 overflows;
	} events[];
};

/* The overflow_handler_context of the shared engine's perf events. */
struct sep_overflow_context {
	struct sep_collection *collection;
	unsigned int index;
	unsigned int reported;
};

struct sep_collection {
	struct sep_event events[SEP_MAX_EVENTS];
	unsigned int nr_events;
	int clock_event;
	int switch_event;
	bool has_extras;		/* some samples have a memory access or branches */
	bool data_maps;
	bool walks;			/* SEP_RESERVE_RULES */
	bool reads_scripts;
	unsigned int max_frames;
	unsigned int max_script_frames;	/* 0 without SEP_RESERVE_SCRIPTS */
	unsigned int stack_size;
	unsigned int ring_size;
	unsigned int ring_span;
	size_t memory;
	struct sep_rules *rules;	/* with SEP_RESERVE_RULES, if there was memory for them */
	struct sep_pages scripts;	/* a struct sep_script_table */
	cpumask_var_t sampled;
	cpumask_var_t up;		/* the sampled CPUs whose engines are set up */
	struct sep_target target;
	bool gated;			/* the gates follow the context switches */
	struct work_struct *retarget;	/* calls sep_collection_retarget() */
	struct pid_namespace *pid_ns;
	/* Of an unprivileged owner, who may read only their own tasks' memory; otherwise NULL. */
	const struct cred *owner_cred;

	const struct sep_engine_ops *engines[2];
	unsigned int nr_engines;
	bool sampling;
	bool suspended;			/* no CPU may be brought up */
	struct hlist_node hotplug;

	/* For the shared engine. */
	struct sep_overflow_context overflows[SEP_MAX_EVENTS];
	struct sep_task_counters *task_counters;
	struct perf_event *dummy_event;
	bool defers_stacks;
	bool exclude_guest;
	bool restarts_counters;		/* see sep_kvm_delays_interrupts() */

	atomic_t state_flags;
	struct sep_refusal disturbance;
	wait_queue_head_t readers;
	bool urgent;			/* wake the reader at once; SEP_IOC_SYNC clears it */

	/* For records that a worker writes, or a CPU that was added later and so has no ring. */
	raw_spinlock_t spare_lock;
	struct sep_ring spare;
	struct sep_cpu *cpus[];		/* by id; NULL where there is no ring */
};

int sep_collections_init(void);
void sep_collections_exit(void);

struct sep_collection *sep_collection_alloc(void);
size_t sep_collection_max_sample(const struct sep_collection *col);
size_t sep_collection_ring_memory(const struct sep_collection *col, unsigned int nr_cpus);
/* The rings outlive sampling: they go when the collection is freed. */
int sep_collection_add_rings(struct sep_collection *col, const struct cpumask *cpus);
/* After the rings: a table of rules. */
int sep_collection_add_rules(struct sep_collection *col, unsigned int nr_cpus);
/* After the rings: a table of programs that have a runtime. */
int sep_collection_add_scripts(struct sep_collection *col, unsigned int nr_cpus);
/* Before sampling starts: stacks are to be copied after all. */
void sep_collection_drop_rules(struct sep_collection *col);
void sep_collection_free(struct sep_collection *col);
struct sep_ring *sep_collection_ring(struct sep_collection *col, unsigned long index);

/* Sets up the engines on each CPU. @hardware is the claimed hardware engine, or NULL. */
int sep_collection_attach(struct sep_collection *col, const struct sep_engine_ops *hardware,
			  struct sep_refusal *refusal);
void sep_collection_detach(struct sep_collection *col);

void sep_collection_set_sampling(struct sep_collection *col, bool sampling);
void sep_collection_set_suspended(struct sep_collection *col, bool suspended);
void sep_collection_check(struct sep_collection *col, bool counts);
/*
 * Once the table of runtimes has a program, has the samples look at it from then on. Until then
 * they cost no more than without a table.
 */
void sep_collection_read_scripts(struct sep_collection *col);
/* Applies changes to the target's set of tasks. */
void sep_collection_retarget(struct sep_collection *col);

/* Queues sep_collection_retarget(). Safe in a probe. */
void sep_collection_request_retarget(struct sep_collection *col);
/* Tells the engines of a fork or an exec. Safe in a probe. */
void sep_collection_notify_task(struct sep_collection *col, struct task_struct *task, bool forked);

/*
 * Writes a task or mapping record. @compose builds it, with interrupts off, in a buffer of
 * SEP_MAX_RECORD bytes, or returns false to write nothing.
 */
typedef bool sep_compose_t(struct sep_collection *col, void *record, void *data);
void sep_collection_emit(struct sep_collection *col, sep_compose_t *compose, void *data);
void sep_collection_emit_spare(struct sep_collection *col, const struct sep_record *record);
/* Counts a task or mapping record that a probe could not build as lost. */
void sep_collection_drop_task_record(struct sep_collection *col);

static inline bool sep_event_is_hardware(const struct sep_event *event)
{
	return event->kind == SEP_EVENT_GENERIC || event->kind == SEP_EVENT_RAW;
}

/* The index that an event's samples and counts are reported under: for an alias, its original. */
static inline unsigned int sep_event_reported(const struct sep_event *events, unsigned int index)
{
	return events[index].alias_of ? events[index].alias_of - 1 : index;
}

/*
 * A kprobe's breakpoint counts as an NMI, where lockdep allows only a trylock. Spinning cannot
 * deadlock: the functions that we probe are never called with @lock held.
 */
static inline void sep_kprobe_lock(raw_spinlock_t *lock) __acquires(lock)
{
	while (!raw_spin_trylock(lock))
		cpu_relax();
}

static inline void sep_collection_flag(struct sep_collection *col, u32 flag)
{
	atomic_or(flag, &col->state_flags);
}

static inline int sep_refuse(struct sep_refusal *refusal, enum sep_reason reason, int err)
{
	refusal->reason = reason;
	return err;
}

#endif

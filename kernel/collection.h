/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A collection: events, a ring for each CPU, and the engines that fill them.
 *
 * The functions here are serialized by the caller. The CPU hotplug callbacks
 * are kept out by the hotplug lock, under which @sampling, @suspended and @up
 * change.
 */
#ifndef SEP_COLLECTION_H
#define SEP_COLLECTION_H

#include <linux/cpumask.h>
#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/spinlock.h>

#include "gate.h"
#include "period.h"
#include "ring.h"
#include "target.h"
#include "throttle.h"

#define SEP_NO_EVENT	(-1)

struct sep_collection;
struct sep_engine_ops;

struct sep_cpu {
	struct sep_ring ring;
	/* Copies, so that a sample touches no cache line that CPUs share. */
	struct pid_namespace *pid_ns;	/* NULL for the initial one */
	unsigned int max_frames;
	unsigned int stack_size;
	unsigned int max_sample;	/* in bytes */
	u64 most_ns;			/* that a sample is charged */

	struct sep_collection *collection;
	unsigned int id;
	enum sep_gate gate;
	/* Whom the gate is open for, a moment before it is current. NULL without a target. */
	struct task_struct *task;
	void *counters;			/* the hardware engine's */
	struct sep_timer *timer;

	/* The shared engine's. A task's counter can overflow here even while the CPU is not up. */
	bool defers_copy;		/* of a user stack in an NMI: see engine/deferred.h */
	struct pt_regs *owed_copy;	/* the registers of the copy that was just left out */
	struct {
		struct sep_period period;
		u64 overflows;
	} events[];
};

/* What perf hands to the shared engine at an overflow. */
struct sep_overflow {
	struct sep_collection *collection;
	unsigned int index;
	unsigned int reported;
};

struct sep_collection {
	struct sep_event events[SEP_MAX_EVENTS];
	unsigned int nr_events;
	int clock_event;
	int switch_event;
	bool has_parts;			/* an event's samples have an access or branches */
	bool data_maps;
	unsigned int max_frames;
	unsigned int stack_size;
	unsigned int ring_size;
	unsigned int ring_span;
	size_t memory;
	cpumask_var_t sampled;
	cpumask_var_t up;		/* those of them whose engines are set up */
	struct sep_target target;
	bool gated;			/* the gates follow the context switches */
	struct work_struct *retarget;	/* calls sep_collection_retarget() */
	struct pid_namespace *pid_ns;
	const struct cred *viewer;	/* only this user's stacks may be read; NULL for anyone's */

	const struct sep_engine_ops *engines[2];
	unsigned int nr_engines;
	bool sampling;
	bool suspended;			/* no CPU may be brought up */
	struct hlist_node hotplug;

	/* The shared engine's. */
	struct sep_overflow overflows[SEP_MAX_EVENTS];
	struct sep_task_counters *task_counters;
	struct perf_event *anchor;
	bool exclude_guest;
	bool restarts_counters;		/* see sep_kvm_delays_interrupts() */

	atomic_t state_flags;
	struct sep_refusal disturbance;
	wait_queue_head_t readers;
	bool urgent;			/* a record should be read at once; a sync clears this */

	/* For records made away from their CPU, or on one that was plugged in later. */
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
void sep_collection_free(struct sep_collection *col);
struct sep_ring *sep_collection_ring(struct sep_collection *col, unsigned long index);

/* @hardware counts the hardware events, and has been claimed; it can be NULL. */
int sep_collection_attach(struct sep_collection *col, const struct sep_engine_ops *hardware,
			  struct sep_refusal *refusal);
void sep_collection_detach(struct sep_collection *col);

void sep_collection_set_sampling(struct sep_collection *col, bool sampling);
void sep_collection_set_suspended(struct sep_collection *col, bool suspended);
void sep_collection_check(struct sep_collection *col, bool counts);
/* Catches up with tasks that have joined or left the target. */
void sep_collection_retarget(struct sep_collection *col);

/* For probes: the first has that done soon, and the second is for a fork or an exec. */
void sep_collection_request_retarget(struct sep_collection *col);
void sep_collection_task_begins(struct sep_collection *col, struct task_struct *task, bool forked);

/*
 * Writes a task or mapping record, which @compose builds with interrupts off in
 * the SEP_MAX_RECORD bytes that it is given. It returns false to write nothing.
 */
typedef bool sep_compose_t(struct sep_collection *col, void *record, void *data);
void sep_collection_emit(struct sep_collection *col, sep_compose_t *compose, void *data);
void sep_collection_emit_spare(struct sep_collection *col, const struct sep_record *record);
/* For a record that a probe could not even make. */
void sep_collection_lose_task(struct sep_collection *col);

static inline bool sep_event_is_hardware(const struct sep_event *event)
{
	return event->kind == SEP_EVENT_GENERIC || event->kind == SEP_EVENT_RAW;
}

/* The event under which the samples and counts of the one at @index go. */
static inline unsigned int sep_event_reported(const struct sep_event *events, unsigned int index)
{
	return events[index].alias_of ? events[index].alias_of - 1 : index;
}

/*
 * The kernel counts a probe's breakpoint as an NMI, where lockdep allows only a trylock.
 * Ours are at the entries of functions that no holder of @lock calls.
 */
static inline void sep_lock_in_probe(raw_spinlock_t *lock) __acquires(lock)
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

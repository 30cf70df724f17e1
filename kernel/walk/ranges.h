/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the executable mapping that holds an address, in an interrupt. Each CPU caches those of the
 * address spaces that it has sampled. A new executable mapping advances its address space's
 * generation, under the mmap lock, and so empties those caches before its code can run.
 */
#ifndef SEP_WALK_RANGES_H
#define SEP_WALK_RANGES_H

#include <linux/cred.h>
#include <linux/irq_work.h>
#include <linux/mm_types.h>
#include <linux/sched.h>
#include <linux/workqueue.h>

#include "rules.h"
#include "x86/arch.h"

#define SEP_GENERATIONS		1024
#define SEP_CACHED_SPACES	64
#define SEP_CACHED_RANGES	31

/* Address spaces whose ids collide share one. */
struct sep_generations {
	atomic_t numbers[SEP_GENERATIONS];
};

/* Cached ranges hold for as long as this stays the same. */
struct sep_space_state {
	u64 id;
	u32 generation;
	u32 uid, euid;
};

struct sep_space {
	struct sep_space_state state;
	u32 count;
	u32 oldest;
	struct sep_code_range ranges[SEP_CACHED_RANGES];
};

struct sep_range_query {
	struct sep_space_state state;
	u64 address, seed;
	struct sep_code_range answer;
};

/* For one CPU and level of interrupt. */
struct sep_ranges {
	const struct sep_generations *generations;
	bool has_lock;			/* the walk at hand has taken the mmap lock */
	struct mm_struct *mm;		/* that the two works have yet to finish with */
	struct irq_work irq_work;
	struct work_struct work;
	struct sep_range_query asked;	/* on PREEMPT_RT */
	struct sep_space spaces[SEP_CACHED_SPACES];
};

static inline void sep_generations_advance(struct sep_generations *generations,
					   const struct mm_struct *mm)
{
	atomic_inc(&generations->numbers[sep_arch_mm_id(mm) % SEP_GENERATIONS]);
}

/* @ranges is zeroed. */
void sep_ranges_init(struct sep_ranges *ranges, const struct sep_generations *generations);
void sep_ranges_destroy(struct sep_ranges *ranges);

static __always_inline bool sep_state_equals(const struct sep_space_state *a,
					     const struct sep_space_state *b)
{
	return a->id == b->id && a->generation == b->generation && a->uid == b->uid &&
	       a->euid == b->euid;
}

/* The cache for the current task, to be used until the end of this sample. */
static __always_inline struct sep_space *sep_ranges_space(struct sep_ranges *ranges)
{
	const struct cred *cred = current_real_cred();
	u64 id = sep_arch_mm_id(current->mm);
	struct sep_space *space = &ranges->spaces[id % SEP_CACHED_SPACES];
	const struct sep_space_state state = {
		id, atomic_read(&ranges->generations->numbers[id % SEP_GENERATIONS]),
		__kuid_val(cred->uid), __kuid_val(cred->euid)
	};

	ranges->has_lock = false;
	if (unlikely(!sep_state_equals(&space->state, &state))) {
		space->state = state;
		space->count = 0;
	}
	return space;
}

static __always_inline const struct sep_code_range *sep_space_find(const struct sep_space *space,
								   u64 address)
{
	const struct sep_code_range *range;

	for (range = space->ranges; range != space->ranges + space->count; range++)
		if (address - range->start < range->size)
			return range;
	return NULL;
}

/*
 * Adds the current task's executable mapping at @address to its @space. NULL if there is none, or
 * it cannot be found without waiting. Interrupts must be off from sep_ranges_space() on.
 */
const struct sep_code_range *sep_ranges_look_up(struct sep_ranges *ranges, struct sep_space *space,
						u64 address, u64 seed);

#endif

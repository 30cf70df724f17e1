/* SPDX-License-Identifier: GPL-2.0 */
/* The module's side of the walker: a collection's table of rules, and each CPU's caches. */
#ifndef SEP_WALK_WALKER_H
#define SEP_WALK_WALKER_H

#include <linux/uaccess.h>
#include <asm/ptrace.h>

#include "collection.h"
#include "ranges.h"
#include "shared_pages.h"
#include "x86_position.h"

#define SEP_SHORT_COPY	1024U
/* An NMI can interrupt the walk of a timer's sample or of a context switch, so each has its own. */
#define SEP_WALK_LEVELS	2

struct sep_rules {
	struct sep_pages table;
	struct sep_generations generations;
};

struct sep_walk_end {
	bool missed;		/* the rest is set only if so */
	bool keeps_frames;	/* only the rest of the stack is to be copied */
	bool has_miss;
	u32 copy_flags, copy_limit;
	u64 ip, sp, bp;
	struct sep_miss miss;
};

/* With rules, copies are rare and the ring is small. A burst of them must not cost samples. */
static inline u32 sep_copy_limit(struct sep_cpu *cpu)
{
	struct sep_ring *ring = &cpu->ring;
	unsigned long ample = ring->nmi_room / 4 * 3;

	if (!cpu->walkers || sep_ring_fits(ring, local_read(&ring->head), 0, ample))
		return cpu->stack_size;
	return min(cpu->stack_size, SEP_SHORT_COPY);
}

size_t sep_rules_memory(unsigned int nr_cpus);
/* For the CPUs that have rings. On failure too, the caller calls sep_rules_free(). */
int sep_rules_alloc(struct sep_collection *col);
void sep_rules_free(struct sep_collection *col);

/*
 * Appends the current task's frames from @regs on, at *@next and before @limit. True if it reached
 * the outermost. Interrupts must be off.
 */
bool sep_walk_user(struct sep_cpu *cpu, struct pt_regs *regs, u64 **next, const u64 *limit,
		   struct sep_walk_end *end);

/*
 * The parts of such a walk, for one that also takes steps of its own. Page faults must be disabled,
 * and sep_walk_can_read() true. Without rules, only sep_walk_set_end() may be called.
 */
void sep_walk_start(struct sep_cpu *cpu, struct sep_walk *walk, struct pt_regs *regs);
enum sep_step sep_walk_one(struct sep_cpu *cpu, struct sep_walk *walk, u64 *frame);
/* For a @walk from @regs that has missed. */
void sep_walk_set_end(struct sep_cpu *cpu, const struct sep_walk *walk, struct pt_regs *regs,
		      struct sep_walk_end *end);

/*
 * Whether the task's own page tables are loaded, which cannot change under us. Only a copy that
 * succeeds tells a module so, and in a page fault one of these two pages can be absent.
 */
static __always_inline bool sep_walk_can_read(const struct sep_walk *walk)
{
	u64 word;

	return !copy_from_user_nmi(&word, (void __user *)walk->sp, sizeof(word)) ||
	       !copy_from_user_nmi(&word, (void __user *)walk->ip, 1);
}

/* Wakes the reader if it has set *@wanted. */
void sep_walk_wake(struct sep_cpu *cpu, u64 *wanted);

#endif

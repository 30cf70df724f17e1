/* SPDX-License-Identifier: GPL-2.0 */
/* Where a walk of a 64-bit user stack has got to. */
#ifndef SEP_WALK_X86_POSITION_H
#define SEP_WALK_X86_POSITION_H

#include "rules.h"

#define SEP_MAX_FRAME_SIZE	(16U << 20)

struct sep_walk {
	__u64 ip, sp, bp;		/* of the next frame */
	__u64 arrival;			/* an enum sep_arrival, for @ip */
	__u64 salt;			/* of the epoch, in the cache's tags */
	struct sep_code_range range;	/* the last that was used; of size 0 if @ip is in none */
};

enum sep_step { SEP_STEP_MORE, SEP_STEP_WHOLE, SEP_STEP_MISS };

static __always_inline void sep_walk_begin(struct sep_walk *walk, __u64 epoch, __u64 ip, __u64 sp,
					   __u64 bp)
{
	*walk = (struct sep_walk){ .ip = ip, .sp = sp, .bp = bp, .arrival = SEP_ARRIVAL_EXACT,
				   .salt = epoch * 0x9e3779b97f4a7c15ULL };
}

static __always_inline __u64 sep_walk_address(const struct sep_walk *walk)
{
	return walk->ip - (walk->arrival != SEP_ARRIVAL_EXACT);
}

/* After a miss: false if the address is in no mapping, so that there is nothing to learn. */
static __always_inline bool sep_walk_miss(const struct sep_walk *walk, struct sep_miss *miss)
{
	miss->address = sep_walk_address(walk);
	miss->code = miss->address + walk->range.to_code;
	return walk->range.size;
}

/*
 * After a miss: whether to keep the frames and copy only the rest of the stack. A copy from the
 * start is better where it reaches, since the walk has not kept the other registers.
 */
static __always_inline bool sep_walk_keeps_frames(const struct sep_walk *walk, __u64 first_sp,
						  __u32 stack_size)
{
	return walk->sp - first_sp > stack_size / 2;
}

/* The flags of that copy. */
static __always_inline __u32 sep_walk_copy_flags(const struct sep_walk *walk)
{
	return (walk->arrival != SEP_ARRIVAL_EXACT ? SEP_STACK_RETURN : 0) |
	       (walk->arrival == SEP_ARRIVAL_GUESSED ? SEP_STACK_GUESSED : 0);
}

#endif

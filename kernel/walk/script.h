/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a runtime's walker is given. Like x86_walk.h it is built into the module, the BPF program
 * and the tests, and each of them defines struct sep_script_env and sep_peek_word().
 *
 * The task's memory and the layout are both hostile. A walker uses what they hold only to read more
 * of that memory, masks every index into its own arrays, and has only short loops of fixed bounds.
 * For longer work it keeps its place in @state, and returns SEP_SCRIPT_AGAIN.
 */
#ifndef SEP_WALK_SCRIPT_H
#define SEP_WALK_SCRIPT_H

#include "script_table.h"
#include "x86_position.h"

#define SEP_SCRIPT_STEPS	8192
#define SEP_SCRIPT_STATE	72
#define SEP_SCRIPT_BLOCK	64
#define SEP_SCRIPT_MEMO		4096

/*
 * For a walker's larger functions. The verifier checks such a function once, whoever calls it. It
 * takes at most five arguments, returns a number, and first tests each pointer with sep_is_null().
 * Older kernels allow eight frames, which leaves five levels of these, with a walker's entry.
 */
#ifdef __bpf__
#define SEP_SCRIPT_PART		__noinline
#define sep_is_null(pointer)	(!(pointer))
#else
#define SEP_SCRIPT_PART		static
#define sep_is_null(pointer)	false
#endif

/* The collector uses only some of them. */
#ifndef __KERNEL__
#pragma GCC diagnostic ignored "-Wunused-function"
#endif

enum sep_script_step {
	SEP_SCRIPT_NONE,	/* there is no such frame */
	SEP_SCRIPT_FRAME,
	SEP_SCRIPT_AGAIN,	/* call again; only @state has changed */
	SEP_SCRIPT_BROKEN,	/* the runtime's frames go on, but cannot be followed */
};

struct sep_script_walk {
	struct sep_walk at;		/* the next frame on the stack */
	struct sep_script_frame frame;	/* at each call, zeroes but for @at's IP and SP */
	__u64 regs[SEP_NR_REGS];	/* at the sample, so they are @at's while @depth is 0 */
	__u64 tls;			/* the thread pointer, which is also its pthread_t */
	__u64 floor;			/* the SP after the runtime's last frame, or the first */
	__u64 salt;			/* differs for each address space */
	__u32 depth;			/* frames of the stack that have been left */
	__u32 mode;			/* an enum sep_script_mode */

	/* For x86_script_walk.h. */
	__u32 count, limit, flags;
	bool on_stack, in_gap, seeks_anchor, has_missed, has_news;
	struct sep_walk missed;		/* where the first gap begins */

	__u64 state[SEP_SCRIPT_STATE];	/* the runtime's; zeroes at its first call */
	__u64 block[SEP_SCRIPT_BLOCK];	/* for words that are read at once */
	__u64 memo[SEP_SCRIPT_MEMO];	/* hints, from any earlier walk on this CPU */
};

struct sep_script_env;

/* The aligned word at @address of the task's memory, or 0 if it cannot be read. */
static __always_inline __u64 sep_peek_word(struct sep_script_env *env, __u64 address);

/*
 * As sep_peek64() for @count words, from 1 to SEP_SCRIPT_BLOCK. Where returns are mitigated, calls
 * are most of what a frame costs, so each object is read with one.
 */
static __always_inline void sep_peek_block(struct sep_script_env *env, __u64 *block, __u64 address,
					   __u32 count);

/* These four take addresses that are aligned to their size. */
static __always_inline __u64 sep_peek64(struct sep_script_env *env, __u64 address)
{
	return sep_peek_word(env, address & -8ULL);
}

static __always_inline __u32 sep_peek32(struct sep_script_env *env, __u64 address)
{
	return (__u32)(sep_peek64(env, address) >> address % 8 * 8);
}

static __always_inline __u16 sep_peek16(struct sep_script_env *env, __u64 address)
{
	return (__u16)sep_peek32(env, address);
}

static __always_inline __u8 sep_peek8(struct sep_script_env *env, __u64 address)
{
	return (__u8)sep_peek32(env, address);
}

/* The eight bytes at any address. */
static __always_inline __u64 sep_peek_bytes(struct sep_script_env *env, __u64 address)
{
	__u64 shift = address % 8 * 8;

	return sep_peek64(env, address) >> shift |
	       sep_peek64(env, address + 7) << 1 << (63 - shift);
}

/* Adds @value to a hash. */
static __always_inline __u64 sep_script_hash(__u64 hash, __u64 value)
{
	return SEP_SCRIPT_MIX(hash, value) + 1;
}

/* Moves the walk on to the frame that a call returns to. */
static __always_inline void sep_script_return(struct sep_script_walk *walk, __u64 ip, __u64 sp,
					      __u64 bp)
{
	walk->at.ip = ip;
	walk->at.sp = sp;
	walk->at.bp = bp;
	walk->at.arrival = SEP_ARRIVAL_RETURN;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Most frames have been met by an earlier walk, and the memo saves most of their reads. */
#ifndef SEP_WALK_X86_HOTSPOT_MEMO_H
#define SEP_WALK_X86_HOTSPOT_MEMO_H

#include "x86_hotspot_state.h"

/* From the top, a call's word has 12 bits of a hash, its position, frame size and compile id. */
#define SEP_HOTSPOT_POSITIONS	(1ULL << 20)
#define SEP_HOTSPOT_WORDS	(1ULL << 8)
#define SEP_HOTSPOT_IDS		(1ULL << 24)

static __always_inline __u64 sep_hotspot_memo_hash(const struct sep_script_walk *walk)
{
	return sep_script_hash(walk->at.ip, walk->salt);
}

static __always_inline __u64 *sep_hotspot_memo(struct sep_script_walk *walk)
{
	return &walk->memo[(sep_hotspot_memo_hash(walk) >> 32) % SEP_SCRIPT_MEMO];
}

/* @walk->frame is that of a call, and has @size bytes. */
static __always_inline void sep_hotspot_remember(struct sep_script_walk *walk, __u32 size)
{
	if (walk->frame.position < SEP_HOTSPOT_POSITIONS && size / 8 < SEP_HOTSPOT_WORDS)
		*sep_hotspot_memo(walk) = sep_hotspot_memo_hash(walk) >> 52 << 52 |
					  (__u64)walk->frame.position << 32 | size / 8 << 24 |
					  walk->frame.check % SEP_HOTSPOT_IDS;
}

/* A line would cost more than one word, and might displace one of the stack. */
static __always_inline __u32 sep_hotspot_peek_alone(struct sep_script_env *env, __u64 address)
{
	__u64 word;

	sep_peek_block(env, &word, address, 1);
	return (__u32)(word >> address % 8 * 8);
}

/* Describes and leaves a frame whose SP is sure, if the memo has it and its nmethod still lives. */
SEP_SCRIPT_PART int sep_hotspot_recall(struct sep_script_walk *walk, struct sep_script_env *env,
				       const struct sep_hotspot_layout *layout)
{
	__u64 memo, blob, sp, ip;
	__u32 id;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return false;
	memo = *sep_hotspot_memo(walk);
	if (!memo || (memo ^ sep_hotspot_memo_hash(walk)) >> 52)
		return false;
	blob = walk->at.ip - (memo >> 32) % SEP_HOTSPOT_POSITIONS;
	id = sep_hotspot_peek_alone(env, blob + layout->nmethod.id);
	if ((id ^ memo) % SEP_HOTSPOT_IDS ||
	    (__u8)sep_hotspot_peek_alone(env, blob - layout->block.size + layout->block.used) != 1)
		return false;
	sp = walk->at.sp + (memo >> 24) % SEP_HOTSPOT_WORDS * 8;
	ip = sep_peek64(env, sp - 8);
	if (!sep_hotspot_holds(&sep_hotspot_state(walk)->code, ip))
		return false;
	walk->frame.object = blob;
	walk->frame.check = id;
	walk->frame.position = (__u32)(walk->at.ip - blob);
	walk->frame.kind = SEP_HOTSPOT_CALLING;
	walk->frame.flags = SEP_SCRIPT_FUNCTION;
	return sep_hotspot_leave(walk, ip, sp, sep_peek64(env, sp - 16), SEP_HOTSPOT_FROM_JAVA);
}

/*
 * As sep_hotspot_method_check(), for a Method with this @body and these @sizes. A class that runs
 * after a collection has begun is not unloaded by it, so a check holds until the next one begins.
 */
static __always_inline __u64 sep_hotspot_recall_check(struct sep_script_walk *walk,
						      struct sep_script_env *env,
						      const struct sep_hotspot_layout *layout,
						      __u64 method, __u64 body, __u64 sizes)
{
	struct sep_hotspot_state *state = sep_hotspot_state(walk);
	__u64 tag = sep_script_hash(method, walk->salt);
	__u64 *memo = &walk->memo[(tag >> 32) % (SEP_SCRIPT_MEMO / 2) * 2];

	if (!state->epoch)
		state->epoch = 1ULL + sep_peek32(env, sep_peek64(env, layout->java_heap) +
						 layout->collections);
	tag = sep_script_hash(sep_script_hash(sep_script_hash(tag, body), sizes), state->epoch);
	/* Either word can have been overwritten. */
	if (!layout->java_heap || memo[0] != sep_script_hash(tag, memo[1])) {
		memo[1] = sep_hotspot_method_check(env, layout, method);
		memo[0] = memo[1] ? sep_script_hash(tag, memo[1]) : 0;
	}
	return memo[1];
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For x86_v8.h: remembers callers' frames from one sample to the next. To read one takes three or
 * four misses of the cache, and most of a deep stack is as it was.
 *
 * A frame is known by its return address, its SharedFunctionInfo and its bytecode. A program that
 * keeps replacing its code can give all of those to another function, so each new script voids
 * them all. The closure would save a miss, but its address is soon reused without any new script.
 */
#ifndef SEP_WALK_X86_V8_MEMO_H
#define SEP_WALK_X86_V8_MEMO_H

#include "x86_v8_heap.h"

/* They take the half of the memo that the starts of code leave. */
struct sep_v8_known {
	__u64 seal;		/* of the tag and the rest, since other walkers write here too */
	__u64 object, check;
	__u64 detail;		/* the kind, and below it the position */
};

#define SEP_V8_KNOWN (SEP_V8_STARTS * sizeof(__u64) / sizeof(struct sep_v8_known))

/* A weak reference has one more bit set. */
static __always_inline __u64 sep_v8_listed(struct sep_script_env *env, __u64 list, __u64 index)
{
	return sep_v8_field(env, list, SEP_V8_LIST_ELEMENTS + index * sizeof(__u64)) & ~2ULL;
}

/* Sets the state's @epoch, unless the list of scripts is not where the layout has it. */
SEP_SCRIPT_PART int sep_v8_read_epoch(struct sep_script_walk *walk, struct sep_script_env *env,
				      const struct sep_v8_layout *layout)
{
	struct sep_v8_state *state;
	__u64 list, length, last;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return false;
	state = sep_v8_state(walk);
	list = sep_peek64(env, state->isolate + layout->isolate.scripts);
	if (sep_v8_type(env, list) != layout->type.weak_list)
		return false;
	length = sep_v8_smi(env, list, SEP_V8_LIST_LENGTH);
	last = sep_v8_listed(env, list, length - 1);
	if (sep_v8_type(env, last) != layout->type.script &&
	    sep_v8_type(env, sep_v8_listed(env, list, 0)) != layout->type.script)
		return false;
	last = length << 32 | sep_v8_smi(env, last, SEP_V8_SCRIPT_ID);
	state->epoch = sep_script_hash(sep_script_hash(walk->salt + state->thread_id, list), last);
	return true;
}

static __always_inline struct sep_v8_known *sep_v8_known(struct sep_script_walk *walk)
{
	struct sep_v8_known *known = (void *)&walk->memo[SEP_V8_STARTS];

	return &known[(sep_v8_state(walk)->tag >> 32) % SEP_V8_KNOWN];
}

static __always_inline __u64 sep_v8_seal(__u64 tag, const struct sep_v8_known *known)
{
	return sep_script_hash(sep_script_hash(sep_script_hash(tag, known->object), known->check),
			       known->detail);
}

/* Sets the state's @tag. If that is known, it also describes the frame. */
static __always_inline bool sep_v8_recall(struct sep_script_walk *walk, __u64 bytecode)
{
	struct sep_v8_state *state = sep_v8_state(walk);
	const struct sep_v8_known *known;

	state->tag = sep_script_hash(sep_script_hash(state->epoch, walk->at.ip), state->shared);
	state->tag = sep_script_hash(state->tag, bytecode);
	known = sep_v8_known(walk);
	if (known->seal != sep_v8_seal(state->tag, known))
		return false;
	walk->frame.object = known->object;
	walk->frame.check = known->check;
	walk->frame.extra = state->isolate;
	walk->frame.position = (__u32)known->detail;
	walk->frame.kind = known->detail >> 32 & SEP_V8_KIND_MASK;
	walk->frame.flags = SEP_SCRIPT_FUNCTION;
	return true;
}

static __always_inline void sep_v8_remember(struct sep_script_walk *walk)
{
	const struct sep_script_frame *frame = &walk->frame;
	struct sep_v8_known *known = sep_v8_known(walk);
	__u64 tag = sep_v8_state(walk)->tag;

	if (!tag || !frame->object || frame->position == SEP_V8_NO_POSITION)
		return;
	known->object = frame->object;
	known->check = frame->check;
	known->detail = (__u64)frame->kind << 32 | frame->position;
	known->seal = sep_v8_seal(tag, known);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * When a virtual thread waits, its frames are frozen into chunks on the heap. When it runs again
 * they are thawed a few at a time, and the last of those returns to a barrier that thaws more. The
 * walk goes from there through the chunks, and then back to the stack of the carrier thread.
 */
#ifndef SEP_WALK_X86_HOTSPOT_FROZEN_H
#define SEP_WALK_X86_HOTSPOT_FROZEN_H

#include "x86_hotspot_interpreter.h"

#define SEP_HOTSPOT_LOCALS	56	/* below an interpreted frame's BP */
#define SEP_HOTSPOT_NO_CHUNK	1	/* the last has been left */

/* The object that the field at @address refers to, or SEP_HOTSPOT_NO_CHUNK. */
SEP_SCRIPT_PART __u64 sep_hotspot_chunk_at(struct sep_script_env *env,
					   const struct sep_hotspot_layout *layout, __u64 address)
{
	__u64 value;

	if (sep_is_null(env) || sep_is_null(layout))
		return 0;
	value = sep_peek64(env, address);
	if (layout->references == SEP_HOTSPOT_COMPRESSED) {
		value = (__u32)(value >> address % 8 * 8);
		if (value)
			value = sep_peek64(env, layout->reference_base) +
				(value << sep_peek32(env, layout->reference_shift) % 64);
	} else if (layout->references == SEP_HOTSPOT_COLORED) {
		/* One of the bits from 12 to 15 is set, and the address begins above it. */
		value >>= 13 + !(value & 0x1000) + !(value & 0x3000) + !(value & 0x7000);
	}
	return value ?: SEP_HOTSPOT_NO_CHUNK;
}

/*
 * False unless the walk is at the barrier, which begins with mov entry(%r15), %rsp. That entry is
 * the SP of enterSpecial(). The state keeps it in place of an anchor, as none lies in between.
 */
SEP_SCRIPT_PART int sep_hotspot_enter_chunks(struct sep_script_walk *walk,
					     struct sep_script_env *env,
					     const struct sep_hotspot_layout *layout)
{
	struct sep_hotspot_state *state;
	__u64 insn, entry, continuation, chunk;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout) || !layout->enter_code)
		return false;
	insn = sep_peek_bytes(env, walk->at.ip);
	if ((insn & 0xffffff) != 0xa78b49)
		return false;
	entry = sep_peek64(env, sep_hotspot_thread(walk, env, layout) + (__u32)(insn >> 24));
	if (entry - walk->at.sp >= SEP_HOTSPOT_NEAR)
		return false;
	/* The entry's null pointer to a parent comes before its Continuation, in word 0 or 1. */
	continuation = sep_peek64(env, entry + 8) ?: sep_peek64(env, entry + 16);
	chunk = sep_hotspot_chunk_at(env, layout, continuation + layout->continuation.tail);
	if (chunk == SEP_HOTSPOT_NO_CHUNK)
		return false;
	state = sep_hotspot_state(walk);
	state->anchor = entry;
	state->chunk = chunk;
	return true;
}

/* Moves to the frame whose return address is at @slot. A saved BP counts words from its place. */
static __always_inline int sep_hotspot_leave_frozen(struct sep_script_walk *walk,
						    struct sep_script_env *env, __u64 slot,
						    __u64 sp)
{
	return sep_hotspot_leave(walk, sep_peek64(env, slot), sp,
				 slot - 8 + sep_peek64(env, slot - 8) * 8, SEP_HOTSPOT_FROM_JAVA);
}

static __always_inline void sep_hotspot_close_chunk(struct sep_hotspot_state *state,
						    struct sep_script_env *env,
						    const struct sep_hotspot_layout *layout)
{
	state->chunk = sep_hotspot_chunk_at(env, layout, state->chunk + layout->chunk.parent);
	state->chunk_end = 0;
}

/* Moves to the first frame of the state's chunk, or after the last chunk to enterSpecial(). */
SEP_SCRIPT_PART int sep_hotspot_open_chunk(struct sep_script_walk *walk, struct sep_script_env *env,
					   const struct sep_hotspot_layout *layout)
{
	struct sep_hotspot_state *state;
	__u64 stack, sp, bottom;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_BROKEN;
	state = sep_hotspot_state(walk);
	if (state->chunk == SEP_HOTSPOT_NO_CHUNK) {
		__u64 blob = sep_peek64(env, layout->enter_code);
		__u64 ip = blob + sep_hotspot_part(env, layout, blob, layout->blob.code);

		state->chunk = 0;
		sep_hotspot_leave(walk, ip, state->anchor, 0, SEP_HOTSPOT_FROM_JAVA);
		state->anchor = SEP_HOTSPOT_NO_ANCHOR;
		return SEP_SCRIPT_AGAIN;
	}
	stack = state->chunk + layout->chunk.stack;
	sp = sep_peek32(env, state->chunk + layout->chunk.sp);
	bottom = sep_peek32(env, state->chunk + layout->chunk.bottom);
	if (!layout->has_bottom)
		bottom = sep_peek32(env, state->chunk + layout->chunk.size) - bottom;
	if (!sp)
		return SEP_SCRIPT_BROKEN;
	state->chunk_end = stack + bottom * 8;
	if (sp < bottom)
		sep_hotspot_leave_frozen(walk, env, stack + sp * 8 - 8, stack + sp * 8);
	else
		sep_hotspot_close_chunk(state, env, layout);
	return SEP_SCRIPT_AGAIN;
}

/* Leaves a frozen frame, which has been described. A compiled one has the state's height. */
SEP_SCRIPT_PART int sep_hotspot_next_frozen(struct sep_script_walk *walk,
					    struct sep_script_env *env,
					    const struct sep_hotspot_layout *layout)
{
	struct sep_hotspot_state *state;
	__u64 bp, sp, slot, end;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_BROKEN;
	state = sep_hotspot_state(walk);
	bp = walk->at.bp;
	sp = walk->at.sp + state->height;
	slot = sp - 8;
	end = sp + 16;
	if (walk->frame.kind == SEP_HOTSPOT_BYTECODE) {
		sp = bp + sep_peek64(env, bp - SEP_HOTSPOT_SENDER_SP) * 8;
		slot = bp + 8;
		end = bp + sep_peek64(env, bp - SEP_HOTSPOT_LOCALS) * 8 + 8;
	}
	if (end >= state->chunk_end)
		sep_hotspot_close_chunk(state, env, layout);
	return sep_hotspot_leave_frozen(walk, env, slot, sp);
}

#endif

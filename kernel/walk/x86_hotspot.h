/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Steps through the frames of HotSpot's own code.
 *
 * An interpreted frame is found by BP, and a compiled one by its size. That is enough wherever the
 * JVM itself can walk the stack. A sample can also come in a stub, or while something is pushed.
 * The return address is then searched for, and must follow a call that can have led here.
 */
#ifndef SEP_WALK_X86_HOTSPOT_H
#define SEP_WALK_X86_HOTSPOT_H

#include "x86_hotspot_frozen.h"
#include "x86_hotspot_insns.h"

#define SEP_HOTSPOT_TRIES	96
#define SEP_HOTSPOT_STUB_FRAME	1024
#define SEP_HOTSPOT_IN_JAVA	8		/* a thread's state */
#define SEP_HOTSPOT_WRAPPER	48		/* below the call stub's BP */

/* A thread sets its anchor when it leaves Java. A call back into Java saves and clears it. */
SEP_SCRIPT_PART int sep_hotspot_take_anchor(struct sep_script_walk *walk,
					    struct sep_script_env *env,
					    const struct sep_hotspot_layout *layout)
{
	struct sep_hotspot_state *state;
	__u64 anchor, sp, ip, pushed;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return false;
	state = sep_hotspot_state(walk);
	anchor = state->anchor ?: sep_hotspot_thread(walk, env, layout) + layout->thread.anchor;
	state->anchor = SEP_HOTSPOT_NO_ANCHOR;
	sp = sep_peek64(env, anchor + layout->anchor.sp);
	if (sp - walk->floor >= SEP_MAX_FRAME_SIZE)
		return false;
	pushed = sep_peek64(env, sp - 8);
	ip = sep_peek64(env, anchor + layout->anchor.ip) ?: pushed;
	if (!sep_hotspot_in_code(&state->code, ip))
		return false;
	/* The interpreter has then called a helper of its own, which is no native frame. */
	if (ip == pushed && sep_hotspot_in_interpreter(&state->code, ip))
		sp -= 16;
	sep_hotspot_leave(walk, ip, sp, sep_peek64(env, anchor + layout->anchor.bp),
			  SEP_HOTSPOT_FROM_ANCHOR);
	return true;
}

/* From native code, moves to the innermost of HotSpot's frames above @walk->floor. */
SEP_SCRIPT_PART int sep_hotspot_anchor(struct sep_script_walk *walk, struct sep_script_env *env,
				       const struct sep_hotspot_layout *layout)
{
	__u64 sp, bp, ip, thread;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	if (sep_hotspot_take_anchor(walk, env, layout))
		return SEP_SCRIPT_FRAME;
	if (walk->depth)
		return SEP_SCRIPT_NONE;
	/* A leaf of the VM is called without an anchor, and may not have set BP. */
	sp = walk->at.sp | 8;
	ip = sep_peek64(env, sp);
	bp = walk->at.bp == sp - 8 ? sep_peek64(env, sp - 8) : walk->at.bp;
	if (sep_hotspot_in_code(&sep_hotspot_state(walk)->code, ip) &&
	    walk->at.ip - sep_hotspot_callee(env, ip) < 4096)
		return sep_hotspot_leave(walk, ip, sp + 8, bp, SEP_HOTSPOT_FROM_STUB);
	/* No function is to be found in a thread of the collectors or the compilers. */
	thread = sep_hotspot_thread(walk, env, layout);
	if (walk->mode == SEP_MODE_LEAF && thread &&
	    sep_peek32(env, thread + layout->thread.state) != SEP_HOTSPOT_IN_JAVA)
		walk->at.bp = 0;
	return SEP_SCRIPT_NONE;
}

static __always_inline int sep_hotspot_to_native(struct sep_script_walk *walk,
						 struct sep_script_env *env, __u32 max_size)
{
	__u64 bp = walk->at.bp, ip = sep_peek64(env, bp + 8);

	if (bp - walk->at.sp >= max_size || sep_hotspot_in_code(&sep_hotspot_state(walk)->code, ip))
		return SEP_SCRIPT_BROKEN;
	return sep_hotspot_leave(walk, ip, bp + 16, sep_peek64(env, bp), SEP_HOTSPOT_FROM_NATIVE);
}

/* Describes the frame of an nmethod, and returns its height. */
SEP_SCRIPT_PART __u32 sep_hotspot_compiled(struct sep_script_walk *walk, struct sep_script_env *env,
					   const struct sep_hotspot_layout *layout, __u64 blob)
{
	__u32 position, size, code, entry;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return 0;
	position = (__u32)(walk->at.ip - blob);
	size = sep_peek32(env, blob + layout->blob.frame_size) * 8;
	walk->frame.check = sep_hotspot_nmethod_check(env, layout, blob);
	walk->frame.flags = SEP_SCRIPT_FUNCTION;
	walk->frame.position = position;
	walk->frame.kind = SEP_HOTSPOT_CALLING;
	if (walk->at.arrival != SEP_ARRIVAL_EXACT) {
		/* A deoptimized frame is returned to at a handler, and keeps its true address. */
		if (position == sep_hotspot_part(env, layout, blob, layout->nmethod.deopt) ||
		    position == sep_hotspot_part(env, layout, blob, layout->nmethod.deopt_mh))
			walk->frame.position = (__u32)(sep_peek64(env, walk->at.sp +
				sep_peek32(env, blob + layout->nmethod.original_pc)) - blob);
		else
			sep_hotspot_remember(walk, size);
		return size;
	}
	walk->frame.kind = SEP_HOTSPOT_COMPILED;
	code = sep_hotspot_part(env, layout, blob, layout->blob.code);
	entry = sep_peek32(env, blob + layout->nmethod.entry);
	entry = layout->has_entry_offset ? code + (__u16)entry : entry - (__u32)blob;
	if (!size || position <= entry)
		return SEP_HOTSPOT_NO_FRAME;
	if ((int)(position - code) < (__s16)sep_peek16(env, blob + layout->blob.frame_complete))
		return sep_hotspot_prologue_height(sep_peek_bytes(env, walk->at.ip), size);
	return sep_hotspot_body_height(env, walk->at.ip, size);
}

/* Whether the call that returns to @ip, which is at @slot, can have led to the nmethod @blob. */
static __always_inline bool sep_hotspot_may_call(struct sep_hotspot_state *state,
						 struct sep_script_env *env,
						 const struct sep_hotspot_layout *layout,
						 __u64 slot, __u64 ip, __u64 blob)
{
	__u64 callee;

	if (sep_hotspot_in_interpreter(&state->code, ip) || ip == state->code.call_stub_return)
		return sep_peek64(env, slot - 8) - slot < SEP_HOTSPOT_NEAR;
	callee = sep_hotspot_callee(env, ip);
	if (!callee)
		return !state->tries;
	callee = sep_hotspot_blob(&state->code, env, layout, callee);
	if (!callee || !sep_hotspot_is_nmethod(env, layout, callee))
		return callee;
	/* It may go through a method handle or a stub in the caller, or to a newer compilation. */
	return !sep_peek32(env, callee + layout->blob.frame_size) ||
	       ip - callee < sep_peek32(env, callee + layout->blob.size) ||
	       sep_peek64(env, callee + layout->nmethod.method) ==
	       sep_peek64(env, blob + layout->nmethod.method);
}

/*
 * Tries one place for the return address of a compiled method: first the top of its frame, then SP
 * if it was interrupted, and then the words above its frame.
 */
SEP_SCRIPT_PART int sep_hotspot_leave_method(struct sep_script_walk *walk,
					     struct sep_script_env *env,
					     const struct sep_hotspot_layout *layout)
{
	struct sep_hotspot_state *state;
	__u64 slot, ip, bp;
	__u32 height;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_BROKEN;
	state = sep_hotspot_state(walk);
	height = state->height + state->tries * 8;
	if (state->tries)
		height = state->tries == 1 ? SEP_HOTSPOT_NO_FRAME : height - 8;
	slot = walk->at.sp + (height & ~SEP_HOTSPOT_BP_LIVE) - 8;
	ip = sep_peek64(env, slot);
	if (!sep_hotspot_in_code(&state->code, ip) || (state->tries == 1 && walk->depth))
		return SEP_SCRIPT_AGAIN;
	if ((state->tries || state->from == SEP_HOTSPOT_FROM_STUB) &&
	    !sep_hotspot_may_call(state, env, layout, slot, ip, walk->frame.object))
		return SEP_SCRIPT_AGAIN;
	bp = height & SEP_HOTSPOT_BP_LIVE ? walk->at.bp : sep_peek64(env, slot - 8);
	return sep_hotspot_leave(walk, ip, slot + 8, bp, SEP_HOTSPOT_FROM_JAVA);
}

/* Tries one place for the return address of a stub: first above BP, and then from SP up. */
SEP_SCRIPT_PART int sep_hotspot_leave_stub(struct sep_script_walk *walk, struct sep_script_env *env,
					   const struct sep_hotspot_layout *layout)
{
	struct sep_hotspot_state *state;
	__u64 slot, ip, blob;
	bool is_own;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_BROKEN;
	state = sep_hotspot_state(walk);
	blob = walk->frame.object;
	if (state->from >= SEP_HOTSPOT_FROM_ANCHOR && (int)state->height > 0) {
		slot = walk->at.sp + state->height - 8;
		ip = sep_peek64(env, slot);
		if (sep_hotspot_in_code(&state->code, ip))
			return sep_hotspot_leave(walk, ip, slot + 8, sep_peek64(env, slot - 8),
						 SEP_HOTSPOT_FROM_ANCHOR);
	}
	/* Java returns to a stub for an upcall, or for the rest of a continuation. */
	if (state->from == SEP_HOTSPOT_FROM_JAVA)
		return SEP_SCRIPT_NONE;
	slot = state->tries ? walk->at.sp + state->tries * 8ULL - 8 : walk->at.bp + 8;
	ip = sep_peek64(env, slot);
	if (slot - walk->at.sp >= SEP_HOTSPOT_NEAR || !sep_hotspot_in_code(&state->code, ip))
		return SEP_SCRIPT_AGAIN;
	/* No call names a stub that is jumped to. It has a frame of a known size, or none. */
	if (state->tries)
		is_own = slot == (walk->depth ? walk->at.sp | 8 : walk->at.sp);
	else
		is_own = (int)(slot - walk->at.sp) < (int)state->height;
	if (!is_own &&
	    sep_hotspot_callee(env, ip) - blob >= sep_peek32(env, blob + layout->blob.size))
		return SEP_SCRIPT_AGAIN;
	return sep_hotspot_leave(walk, ip, slot + 8,
				 state->tries ? walk->at.bp : sep_peek64(env, slot - 8),
				 SEP_HOTSPOT_FROM_STUB);
}

/* Describes a frame that is not the interpreter's. False if it is in no blob. */
SEP_SCRIPT_PART int sep_hotspot_describe(struct sep_script_walk *walk, struct sep_script_env *env,
					 const struct sep_hotspot_layout *layout)
{
	struct sep_hotspot_state *state;
	__u64 blob;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return false;
	state = sep_hotspot_state(walk);
	blob = sep_hotspot_blob(&state->code, env, layout, walk->at.ip);
	walk->frame.kind = SEP_HOTSPOT_STUB;
	walk->frame.object = blob;
	if (!blob)
		return false;
	if (sep_hotspot_is_nmethod(env, layout, blob)) {
		state->height = sep_hotspot_compiled(walk, env, layout, blob);
		return true;
	}
	walk->frame.check = sep_hotspot_stub_check(env, layout, blob);
	state->height = sep_peek32(env, blob + layout->blob.frame_size) * 8;
	return true;
}

static __always_inline int sep_hotspot_in_blob(struct sep_script_walk *walk,
					       struct sep_script_env *env,
					       const struct sep_hotspot_layout *layout)
{
	int step;

	if (!sep_hotspot_describe(walk, env, layout))
		return SEP_SCRIPT_BROKEN;
	step = walk->frame.flags ? sep_hotspot_leave_method(walk, env, layout) :
				   sep_hotspot_leave_stub(walk, env, layout);
	if (step == SEP_SCRIPT_FRAME ||
	    (step == SEP_SCRIPT_AGAIN && ++sep_hotspot_state(walk)->tries < SEP_HOTSPOT_TRIES))
		return step;
	if (walk->frame.flags)
		return SEP_SCRIPT_BROKEN;
	if (step == SEP_SCRIPT_NONE && sep_hotspot_enter_chunks(walk, env, layout))
		return SEP_SCRIPT_AGAIN;
	/* Native code calls some stubs too. */
	if (sep_hotspot_to_native(walk, env, SEP_HOTSPOT_STUB_FRAME) == SEP_SCRIPT_FRAME)
		return SEP_SCRIPT_FRAME;
	return sep_hotspot_take_anchor(walk, env, layout) ? SEP_SCRIPT_FRAME : SEP_SCRIPT_BROKEN;
}

static __always_inline int sep_hotspot_frozen(struct sep_script_walk *walk,
					      struct sep_script_env *env,
					      const struct sep_hotspot_layout *layout)
{
	struct sep_hotspot_state *state = sep_hotspot_state(walk);

	if (!state->chunk_end)
		return sep_hotspot_open_chunk(walk, env, layout);
	if (sep_hotspot_in_interpreter(&state->code, walk->at.ip) ?
	    sep_hotspot_set_frame(walk, env, layout) : sep_hotspot_describe(walk, env, layout))
		return sep_hotspot_next_frozen(walk, env, layout);
	return SEP_SCRIPT_BROKEN;
}

/* From native code. A frame pointer can lead past a frame, and a stub may have moved SP to call. */
static __always_inline int sep_hotspot_arrive(struct sep_script_walk *walk,
					      struct sep_script_env *env,
					      const struct sep_hotspot_layout *layout)
{
	struct sep_hotspot_state *state = sep_hotspot_state(walk);
	__u64 callee;

	state->from = SEP_HOTSPOT_FROM_STUB;
	if (walk->at.arrival == SEP_ARRIVAL_EXACT || sep_hotspot_take_anchor(walk, env, layout) ||
	    !walk->in_gap)
		return SEP_SCRIPT_AGAIN;
	callee = sep_hotspot_callee(env, walk->at.ip);
	if (callee && !sep_hotspot_in_code(&state->code, callee))
		return SEP_SCRIPT_AGAIN;
	walk->frame.kind = SEP_HOTSPOT_STUB;
	return SEP_SCRIPT_BROKEN;
}

/* If @walk->at is in HotSpot's code, describes it in @walk->frame and moves on to its caller. */
SEP_SCRIPT_PART int sep_hotspot_step(struct sep_script_walk *walk, struct sep_script_env *env,
				     const struct sep_hotspot_layout *layout)
{
	struct sep_hotspot_state *state;
	bool is_interpreted;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	state = sep_hotspot_state(walk);
	if (!state->has_code)
		state->has_code = sep_hotspot_find_code(&state->code, env, layout);
	if (state->chunk)
		return sep_hotspot_frozen(walk, env, layout);
	is_interpreted = sep_hotspot_in_interpreter(&state->code, walk->at.ip);
	if (!is_interpreted && state->from == SEP_HOTSPOT_FROM_JAVA &&
	    sep_hotspot_recall(walk, env, layout))
		return SEP_SCRIPT_FRAME;
	if (!is_interpreted && !sep_hotspot_in_code(&state->code, walk->at.ip)) {
		/* Java returns to native code only through a stub. */
		if (state->from == SEP_HOTSPOT_FROM_JAVA) {
			walk->frame.kind = SEP_HOTSPOT_STUB;
			return SEP_SCRIPT_BROKEN;
		}
		state->from = SEP_HOTSPOT_FROM_NATIVE;
		return SEP_SCRIPT_NONE;
	}
	if (state->from == SEP_HOTSPOT_FROM_NATIVE)
		return sep_hotspot_arrive(walk, env, layout);
	if (is_interpreted)
		return sep_hotspot_interpreted(walk, env, layout);
	if (walk->at.ip != state->code.call_stub_return)
		return sep_hotspot_in_blob(walk, env, layout);
	walk->frame.kind = SEP_HOTSPOT_CALL_STUB;
	state->anchor = sep_peek64(env, walk->at.bp - SEP_HOTSPOT_WRAPPER) + layout->wrapper_anchor;
	return sep_hotspot_to_native(walk, env, SEP_HOTSPOT_NEAR);
}

#endif

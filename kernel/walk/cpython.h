/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads the frames of the current thread of a CPython. The thread has a state in each interpreter
 * that it has entered, and each state has a list of frames. Of a struct sep_script_frame:
 *
 * @object	is the code object
 * @check	is a hash of its name, file and first line. Addresses would not do: code that takes
 *		the place of other code gets its address, and so do its strings.
 * @extra	identifies its line table
 * @position	is the instruction's offset in bytes, and negative before the first
 * @sp		is known in 3.11, and from 3.12 for the outermost frame of each evaluator
 */
#ifndef SEP_WALK_CPYTHON_H
#define SEP_WALK_CPYTHON_H

#include "cpython_code.h"

#define SEP_CPYTHON_SEARCH_STEPS	4096
#define SEP_CPYTHON_ABSENT_SAMPLES	64	/* between searches for a thread with no state */
#define SEP_CPYTHON_MAX_STACK		(1ULL << 30)
#define SEP_CPYTHON_OWNED_BY_C		3	/* a frame's owner, from here up */
#define SEP_CPYTHON_SUSPENDED		1	/* a struct sep_script_frame's kind */

/* This and the next function take the frame from @walk->block. */
static __always_inline __u32 sep_cpython_position(const struct sep_script_walk *walk,
						  struct sep_script_env *env,
						  const struct sep_cpython_layout *layout)
{
	__u64 instruction = sep_cpython_member(walk, layout->frame_instruction);
	__u64 code = walk->frame.object, copy;

	if (layout->frames == SEP_CPYTHON_OBJECTS)
		return (__u32)instruction << layout->lasti_shift % 2;
	if (!layout->code_copies)
		return (__u32)(instruction - code - layout->code_instructions);
	/* Without a GIL, each thread runs its own copy. The array of them begins with its size. */
	copy = (__u32)sep_cpython_member(walk, layout->frame_copy);
	copy = sep_peek64(env, sep_peek64(env, code + layout->code_copies) + 8 + 8 * copy);
	return (__u32)(instruction - copy);
}

/* throw() links in the frames of generators that only pass it on. No evaluator runs them. */
static __always_inline void sep_cpython_mark_suspended(struct sep_script_walk *walk,
						       const struct sep_cpython_layout *layout)
{
	struct sep_cpython_state *state = sep_cpython_state(walk);

	if (!sep_cpython_member(walk, layout->frame_generator) ||
	    (__u32)sep_cpython_member(walk, layout->frame_depth) == layout->running_depth)
		return;
	walk->frame.kind = SEP_CPYTHON_SUSPENDED;
	/* 3.9 does not link them to their callers. This makes the next step say so. */
	if (!state->frame)
		state->frame = 1;
}

/* An evaluator's frames end at the one that is current in the evaluator outside it. */
static __always_inline void sep_cpython_set_cframe(struct sep_script_walk *walk,
						   struct sep_script_env *env,
						   const struct sep_cpython_layout *layout,
						   __u64 cframe)
{
	struct sep_cpython_state *state = sep_cpython_state(walk);
	__u64 outer = sep_peek64(env, cframe + layout->cframe_previous);

	state->cframe = cframe;
	state->boundary = sep_peek64(env, outer + layout->cframe_frame);
}

/* Sets @walk->frame.sp if it can be known. Only a frame on the stack is worth a look ahead. */
static __always_inline void sep_cpython_find_evaluator(struct sep_script_walk *walk,
						       struct sep_script_env *env,
						       const struct sep_cpython_layout *layout)
{
	struct sep_cpython_state *state = sep_cpython_state(walk);
	__u64 previous = state->frame, cframe = state->cframe;

	if (layout->frames == SEP_CPYTHON_CFRAMES) {
		walk->frame.sp = cframe;
		if (previous && previous == state->boundary)
			sep_cpython_set_cframe(walk, env, layout,
					       sep_peek64(env, cframe + layout->cframe_previous));
	} else if (previous - walk->floor < SEP_CPYTHON_MAX_STACK &&
		   sep_peek8(env, previous + layout->frame_owner) >= SEP_CPYTHON_OWNED_BY_C) {
		walk->frame.sp = previous;
		state->frame = sep_peek64(env, previous + layout->frame_previous);
	}
}

SEP_SCRIPT_PART int sep_cpython_frame(struct sep_script_walk *walk, struct sep_script_env *env,
				      const struct sep_cpython_layout *layout)
{
	struct sep_cpython_state *state;
	const struct sep_cpython_code *code;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	state = sep_cpython_state(walk);
	sep_peek_block(env, walk->block, state->frame, layout->frame_words);
	state->frame = sep_cpython_member(walk, layout->frame_previous);
	if (layout->frames == SEP_CPYTHON_ENTRIES &&
	    (__u8)sep_cpython_member(walk, layout->frame_owner) >= SEP_CPYTHON_OWNED_BY_C)
		return SEP_SCRIPT_AGAIN;
	/* From 3.14 the pointer has a tag. */
	walk->frame.object = sep_cpython_member(walk, layout->frame_code) & -8ULL;
	if (!walk->frame.object)
		return SEP_SCRIPT_BROKEN;
	walk->frame.position = sep_cpython_position(walk, env, layout);
	if (layout->frames == SEP_CPYTHON_OBJECTS)
		sep_cpython_mark_suspended(walk, layout);
	else
		sep_cpython_find_evaluator(walk, env, layout);
	code = sep_cpython_code(walk);
	if (code->object != walk->frame.object && !sep_cpython_identify(walk, env, layout))
		return SEP_SCRIPT_AGAIN;
	walk->frame.check = code->check;
	walk->frame.extra = code->extra;
	walk->frame.flags = SEP_SCRIPT_FUNCTION;
	return SEP_SCRIPT_FRAME;
}

/* It has the thread's state in this interpreter or, if it is odd, says that there is none. */
static __always_inline __u64 *sep_cpython_hint(struct sep_script_walk *walk)
{
	struct sep_cpython_state *state = sep_cpython_state(walk);
	__u64 hash = sep_script_hash(walk->salt + state->interp, walk->tls);

	return &walk->memo[(hash >> 32) % SEP_SCRIPT_MEMO];
}

/*
 * To 3.12, threads take turns with one state of a subinterpreter, which keeps its creator's ID. So
 * there it counts whose stack the evaluator is on. A stack ends at the thread pointer, if below it.
 */
static __always_inline bool sep_cpython_is_ours(struct sep_script_walk *walk,
						struct sep_script_env *env,
						const struct sep_cpython_layout *layout,
						__u64 thread)
{
	struct sep_cpython_state *state = sep_cpython_state(walk);
	__u64 interp = state->interp, above;

	if (!layout->thread_cframe || !sep_peek64(env, interp + layout->interp_next))
		return sep_peek64(env, thread + layout->thread_id) == walk->tls;
	above = sep_peek64(env, thread + layout->thread_cframe) - walk->floor;
	return above < walk->tls - walk->floor && above < SEP_MAX_FRAME_SIZE;
}

/* Goes to the frames of @thread, if it is the current thread's state and has any. */
SEP_SCRIPT_PART int sep_cpython_enter(struct sep_script_walk *walk, struct sep_script_env *env,
				      const struct sep_cpython_layout *layout, __u64 thread)
{
	struct sep_cpython_state *state;
	__u64 interp, prev, frame;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return false;
	state = sep_cpython_state(walk);
	if (!sep_cpython_is_ours(walk, env, layout, thread))
		return false;
	/* A state that has been freed keeps its ID, which a later thread is given again. */
	interp = state->interp;
	prev = sep_peek64(env, thread + layout->thread_prev);
	if (sep_peek64(env, thread + layout->thread_interp) != interp ||
	    sep_peek64(env, prev ? prev + layout->thread_next :
				   interp + layout->interp_threads) != thread)
		return false;
	frame = sep_peek64(env, thread + (layout->thread_frame ?: layout->thread_cframe));
	if (layout->frames == SEP_CPYTHON_CFRAMES)
		sep_cpython_set_cframe(walk, env, layout, frame);
	if (!layout->thread_frame)
		frame = sep_peek64(env, frame + layout->cframe_frame);
	if (!frame)
		return false;
	*sep_cpython_hint(walk) = thread;
	state->frame = frame;
	state->thread = 0;
	return true;
}

/* Looks at one state of the list. */
SEP_SCRIPT_PART int sep_cpython_search(struct sep_script_walk *walk, struct sep_script_env *env,
				       const struct sep_cpython_layout *layout)
{
	struct sep_cpython_state *state;
	__u64 thread, frame;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	state = sep_cpython_state(walk);
	thread = state->thread;
	if (sep_cpython_enter(walk, env, layout, thread))
		return SEP_SCRIPT_AGAIN;
	/* A state that runs nothing may be about to become ours. It holds its own _PyCFrame. */
	frame = sep_peek64(env, thread + (layout->thread_frame ?: layout->thread_cframe));
	if (!frame || frame - thread < 512)
		state->absent = 0;
	thread = sep_peek64(env, thread + layout->thread_next);
	state->thread = thread;
	if (!thread)
		*sep_cpython_hint(walk) = state->absent;
	return SEP_SCRIPT_AGAIN;
}

/* The newest comes first, and the main one last: as a rule, that is also from the innermost. */
SEP_SCRIPT_PART int sep_cpython_next_interp(struct sep_script_walk *walk,
					    struct sep_script_env *env,
					    const struct sep_cpython_layout *layout)
{
	struct sep_cpython_state *state;
	__u64 interp, first, absent, *hint;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	state = sep_cpython_state(walk);
	interp = state->interp;
	interp = sep_peek64(env, interp ? interp + layout->interp_next : layout->interpreters);
	if (!interp)
		return SEP_SCRIPT_NONE;
	state->interp = interp;
	hint = sep_cpython_hint(walk);
	if (sep_cpython_enter(walk, env, layout,
			      sep_peek64(env, layout->holder ?: interp + layout->interp_holder)) ||
	    (!(*hint & 1) && sep_cpython_enter(walk, env, layout, *hint)))
		return SEP_SCRIPT_AGAIN;

	/* A new state goes to the front. The hint counts down, in twos, from @absent. */
	first = sep_peek64(env, interp + layout->interp_threads);
	absent = sep_script_hash(sep_script_hash(walk->salt + first, walk->tls),
				 sep_peek64(env, first + layout->thread_id)) | 1;
	if (absent - *hint < 2ULL * SEP_CPYTHON_ABSENT_SAMPLES) {
		*hint -= 2;
		return SEP_SCRIPT_AGAIN;
	}
	state->thread = first;
	if (!sep_peek64(env, interp + layout->interp_next))
		state->absent = absent;
	return SEP_SCRIPT_AGAIN;
}

/* Sets @walk->frame to the next frame, from the innermost. */
static __always_inline int sep_cpython_next(struct sep_script_walk *walk,
					    struct sep_script_env *env,
					    const struct sep_cpython_layout *layout)
{
	struct sep_cpython_state *state = sep_cpython_state(walk);
	int step;

	if (state->frame)
		step = sep_cpython_frame(walk, env, layout);
	else if (state->thread)
		step = sep_cpython_search(walk, env, layout);
	else
		step = sep_cpython_next_interp(walk, env, layout);
	/* A list that runs in a circle must leave steps for the native frames. */
	if (step == SEP_SCRIPT_AGAIN && ++state->steps > SEP_CPYTHON_SEARCH_STEPS)
		return SEP_SCRIPT_BROKEN;
	return step;
}

#endif

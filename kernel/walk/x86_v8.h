/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Steps through the frames of V8's own code. They all have frame pointers. Below the saved one is
 * either a marker of the frame's type, or a context and a function.
 *
 * The innermost code may have no frame: many builtins make none, and a function has none at its
 * first and last instructions. BP is then its caller's, and the return address is near SP.
 */
#ifndef SEP_WALK_X86_V8_H
#define SEP_WALK_X86_V8_H

#include "x86_v8_memo.h"

/* Below a frame pointer. */
#define SEP_V8_FP_MARKER	8
#define SEP_V8_FP_FUNCTION	16
#define SEP_V8_FP_EXIT_SP	16
#define SEP_V8_FP_BYTECODE	32
#define SEP_V8_FP_OFFSET	40
#define SEP_V8_FP_OUTER_EXIT	64	/* in an entry frame */

#define SEP_V8_LARGEST_MARKER	126
#define SEP_V8_PUSHED_WORDS	4	/* by code without a frame, and the return address */
#define SEP_V8_REG_OFFSET	(SEP_REG_R8 + 1)
#define SEP_V8_REG_BYTECODE	(SEP_REG_R8 + 4)

static __always_inline bool sep_v8_is_exact(const struct sep_script_walk *walk)
{
	return walk->at.arrival == SEP_ARRIVAL_EXACT;
}

/* Whether BP may be another function's than the IP. */
static __always_inline bool sep_v8_is_unsure(struct sep_script_walk *walk)
{
	return sep_v8_is_exact(walk) || sep_v8_state(walk)->guessed_sp == walk->at.sp;
}

/* Sets the state's @marker and @shared. What lies below SP has yet to be pushed. */
SEP_SCRIPT_PART int sep_v8_read_frame(struct sep_script_walk *walk, struct sep_script_env *env,
				      const struct sep_v8_layout *layout)
{
	struct sep_v8_state *state;
	__u64 size, closure = 0;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return false;
	state = sep_v8_state(walk);
	size = walk->at.bp - walk->at.sp;
	if (walk->at.bp % 8 || size >= SEP_MAX_FRAME_SIZE)
		return false;
	state->marker = 0;
	state->shared = 0;
	if (size >= SEP_V8_FP_MARKER)
		state->marker = sep_peek64(env, walk->at.bp - SEP_V8_FP_MARKER);
	if (size >= SEP_V8_FP_FUNCTION && sep_v8_is_pointer(state->marker))
		closure = sep_peek64(env, walk->at.bp - SEP_V8_FP_FUNCTION);
	if (sep_v8_is_pointer(closure))
		state->shared = sep_v8_field(env, closure, layout->function_shared);
	return true;
}

/* Whether @address comes after a call in V8's code. */
SEP_SCRIPT_PART int sep_v8_is_return(struct sep_script_walk *walk, struct sep_script_env *env,
				     const struct sep_v8_layout *layout, __u64 address)
{
	__u64 before;
	int place;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return false;
	place = sep_v8_place(walk, layout, address);
	if (place != SEP_V8_IN_GENERATED)
		return place == SEP_V8_IN_BUILTINS;
	/* A small integer, or an object with its map. */
	if (!(__u32)address || (address % 8 == 1 && sep_v8_is_pointer(sep_peek64(env, address))))
		return false;
	before = sep_peek_bytes(env, address - 8);
	return (__u8)(before >> 24) == 0xe8 || (before >> 48 & 0xf8ff) == 0xd0ff ||
	       (before >> 40 & 0xf8ff) == 0x50ff || (before >> 16 & 0xf8ff) == 0x90ff;
}

/* Leaves code that has no frame. False if there is no return address. */
static __always_inline bool sep_v8_leave_frameless(struct sep_script_walk *walk,
						   struct sep_script_env *env,
						   const struct sep_v8_layout *layout)
{
	int i;

	for (i = 0; i < SEP_V8_PUSHED_WORDS; i++) {
		__u64 at = walk->at.sp + i * sizeof(__u64), ip = sep_peek64(env, at);

		if (at >= walk->at.bp)
			break;
		if (sep_v8_is_return(walk, env, layout, ip)) {
			sep_script_return(walk, ip, at + 8, walk->at.bp);
			sep_v8_state(walk)->guessed_sp = at + 8;
			return true;
		}
	}
	return false;
}

static __always_inline int sep_v8_leave(struct sep_script_walk *walk, struct sep_script_env *env,
					const struct sep_v8_layout *layout)
{
	struct sep_v8_state *state = sep_v8_state(walk);
	__u64 bp = walk->at.bp, ip = sep_peek64(env, bp + 8);

	if (state->marker == layout->frame_type.entry * 2ULL &&
	    bp - walk->at.sp >= SEP_V8_FP_OUTER_EXIT)
		state->exit_fp = sep_peek64(env, bp - SEP_V8_FP_OUTER_EXIT);
	sep_script_return(walk, ip, bp + 16, sep_peek64(env, bp));
	return ip ? SEP_SCRIPT_FRAME : SEP_SCRIPT_BROKEN;
}

/* After sep_v8_identify(). */
static __always_inline void sep_v8_set_function(struct sep_script_walk *walk, __u16 kind,
						__u32 position)
{
	const struct sep_v8_state *state = sep_v8_state(walk);

	walk->frame.object = state->function;
	walk->frame.check = sep_v8_check((__u32)state->thread_id, state->function, kind);
	walk->frame.extra = state->isolate;
	walk->frame.position = position;
	walk->frame.kind = kind;
	walk->frame.flags = SEP_SCRIPT_FUNCTION;
}

/* The interpreter stores its offset in the frame only before a call. */
SEP_SCRIPT_PART __u32 sep_v8_bytecode_offset(struct sep_script_walk *walk,
					     struct sep_script_env *env,
					     const struct sep_v8_layout *layout)
{
	__u64 bytecode, offset, first;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout) ||
	    walk->at.bp - walk->at.sp < SEP_V8_FP_OFFSET)
		return SEP_V8_NO_POSITION;
	first = layout->bytecode_header - 1ULL;
	if (walk->depth <= 1) {
		bytecode = sep_peek64(env, walk->at.bp - SEP_V8_FP_BYTECODE);
		if (sep_v8_type(env, bytecode) != layout->type.bytecode)
			return SEP_V8_NO_POSITION;
		offset = walk->regs[SEP_V8_REG_OFFSET] - first;
		if (walk->regs[SEP_V8_REG_BYTECODE] == bytecode &&
		    offset < sep_v8_smi(env, bytecode, SEP_V8_LENGTH))
			return (__u32)offset;
	}
	offset = sep_peek64(env, walk->at.bp - SEP_V8_FP_OFFSET);
	return (__u32)offset ? SEP_V8_NO_POSITION : (__u32)((offset >> 32) - first);
}

/*
 * For code that does not say whose it is. With a function's frame at BP, either that function has
 * called it, or it runs that function. @kind is for the second case.
 */
SEP_SCRIPT_PART int sep_v8_step_unowned(struct sep_script_walk *walk, struct sep_script_env *env,
					const struct sep_v8_layout *layout, __u32 kind)
{
	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	if (!sep_v8_identify(walk, env, layout, sep_v8_state(walk)->shared))
		return sep_v8_leave(walk, env, layout);
	if ((kind == SEP_V8_INTERPRETED ? sep_v8_is_exact(walk) : sep_v8_is_unsure(walk)) &&
	    sep_v8_leave_frameless(walk, env, layout))
		return SEP_SCRIPT_FRAME;
	sep_v8_set_function(walk, (__u16)kind, kind != SEP_V8_INTERPRETED ? SEP_V8_NO_POSITION :
			    sep_v8_bytecode_offset(walk, env, layout));
	return sep_v8_leave(walk, env, layout);
}

static __always_inline __u32 sep_v8_code_offset(struct sep_script_walk *walk)
{
	return (__u32)(sep_walk_address(&walk->at) - sep_v8_state(walk)->start);
}

/* SEP_SCRIPT_NONE if the code does not say whose it is, or cannot be this frame's. */
SEP_SCRIPT_PART int sep_v8_step_optimized(struct sep_script_walk *walk, struct sep_script_env *env,
					  const struct sep_v8_layout *layout)
{
	struct sep_v8_state *state;
	__u64 data, shared;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	state = sep_v8_state(walk);
	data = sep_v8_field(env, state->code, layout->code.data);
	if (!sep_v8_smi(env, data, SEP_V8_LENGTH))
		return SEP_SCRIPT_NONE;
	shared = state->shared;
	if (sep_v8_is_unsure(walk)) {
		shared = sep_v8_field(env, data, layout->deopt.shared);
		if (layout->deopt.wrapped)
			shared = sep_v8_field(env, shared, layout->deopt.wrapped);
	}
	if ((shared != state->shared && !sep_v8_is_exact(walk)) ||
	    !sep_v8_identify(walk, env, layout, shared))
		return SEP_SCRIPT_NONE;
	sep_v8_set_function(walk, SEP_V8_OPTIMIZED, sep_v8_code_offset(walk));
	walk->frame.object = state->start;
	walk->frame.check = sep_v8_check((__u32)state->thread_id, state->function,
					 sep_v8_smi(env, data, layout->deopt.id));
	if (shared != state->shared && sep_v8_leave_frameless(walk, env, layout))
		return SEP_SCRIPT_FRAME;
	return sep_v8_leave(walk, env, layout);
}

/* Likewise. */
SEP_SCRIPT_PART int sep_v8_step_baseline(struct sep_script_walk *walk, struct sep_script_env *env,
					 const struct sep_v8_layout *layout)
{
	const struct sep_v8_state *state;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	state = sep_v8_state(walk);
	if (sep_v8_field(env, state->shared, SEP_V8_SHARED_DATA) != state->code ||
	    !sep_v8_identify(walk, env, layout, state->shared))
		return SEP_SCRIPT_NONE;
	sep_v8_set_function(walk, SEP_V8_BASELINE, sep_v8_code_offset(walk));
	return sep_v8_leave(walk, env, layout);
}

/* For an address whose code has been found. */
static __always_inline int sep_v8_step_code(struct sep_script_walk *walk,
					    struct sep_script_env *env,
					    const struct sep_v8_layout *layout)
{
	__u32 kind = sep_v8_int(env, sep_v8_state(walk)->code, layout->code.flags) &
		     SEP_V8_CODE_KIND_MASK;
	int step;

	walk->frame.kind = kind == SEP_V8_CODE_REGEXP ? SEP_V8_REGEXP : SEP_V8_STUB;
	/* With --interpreted-frames-native-stack each function has a copy of the interpreter. */
	if (kind < layout->code.baseline)
		return sep_v8_step_unowned(walk, env, layout, SEP_V8_INTERPRETED);
	step = kind == layout->code.baseline ? sep_v8_step_baseline(walk, env, layout) :
					       sep_v8_step_optimized(walk, env, layout);
	return step != SEP_SCRIPT_NONE ? step :
					 sep_v8_step_unowned(walk, env, layout, SEP_V8_BASELINE);
}

/* For an address in no known file. It may yet be in one that has only just been mapped. */
static __always_inline int sep_v8_step_generated(struct sep_script_walk *walk,
						 struct sep_script_env *env,
						 const struct sep_v8_layout *layout)
{
	const struct sep_v8_state *state = sep_v8_state(walk);
	int step = SEP_SCRIPT_NONE;

	if (state->marker >= layout->frame_type.wasm * 2ULL &&
	    state->marker < layout->frame_type.interpreted * 2ULL) {
		walk->frame.kind = SEP_V8_WASM;
		walk->frame.flags = SEP_SCRIPT_FUNCTION;
		return sep_v8_leave(walk, env, layout);
	}
	if (state->shared || sep_v8_is_exact(walk))
		step = sep_v8_find_code(walk, env, layout);
	if (step == SEP_SCRIPT_AGAIN)
		return step;
	if (step == SEP_SCRIPT_FRAME)
		return sep_v8_step_code(walk, env, layout);
	if (!sep_v8_identify(walk, env, layout, state->shared) &&
	    (sep_v8_is_exact(walk) ||
	     (walk->floor != walk->at.sp && state->marker - 1 >= SEP_V8_LARGEST_MARKER)))
		return SEP_SCRIPT_NONE;
	walk->frame.kind = SEP_V8_STUB;
	return sep_v8_step_unowned(walk, env, layout, SEP_V8_BASELINE);
}

/* Describes a caller's frame that an earlier walk has read. */
static __always_inline bool sep_v8_is_known(struct sep_script_walk *walk,
					    struct sep_script_env *env,
					    const struct sep_v8_layout *layout, bool is_builtin)
{
	struct sep_v8_state *state = sep_v8_state(walk);

	state->tag = 0;
	if (walk->mode == SEP_MODE_LEAF || !state->shared || sep_v8_is_unsure(walk))
		return false;
	if (!state->has_epoch)
		sep_v8_read_epoch(walk, env, layout);
	state->has_epoch = true;
	if (!state->epoch ||
	    !sep_v8_recall(walk, !is_builtin ? 0 :
			   sep_peek64(env, walk->at.bp - SEP_V8_FP_BYTECODE)))
		return false;
	if (walk->frame.kind == SEP_V8_INTERPRETED)
		walk->frame.position = sep_v8_bytecode_offset(walk, env, layout);
	return true;
}

static __always_inline int sep_v8_step_anew(struct sep_script_walk *walk,
					    struct sep_script_env *env,
					    const struct sep_v8_layout *layout)
{
	int place = sep_v8_place(walk, layout, sep_walk_address(&walk->at)), step;

	if (place == SEP_V8_IN_NATIVE)
		return SEP_SCRIPT_NONE;
	step = place == SEP_V8_IN_GENERATED ? sep_v8_step_generated(walk, env, layout) :
	       sep_v8_step_unowned(walk, env, layout, SEP_V8_INTERPRETED);
	sep_v8_remember(walk);
	return step;
}

/* If @walk->at is in V8's code, describes it in @walk->frame and moves on to its caller. */
SEP_SCRIPT_PART int sep_v8_step(struct sep_script_walk *walk, struct sep_script_env *env,
				const struct sep_v8_layout *layout)
{
	bool is_builtin, is_in_file;
	int step;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout) ||
	    !sep_v8_begin(walk, env, layout))
		return SEP_SCRIPT_NONE;
	is_builtin = sep_v8_is_builtin(walk, layout, sep_walk_address(&walk->at));
	is_in_file = walk->at.ip - layout->text.start < layout->text.size;
	if ((is_in_file && !is_builtin) || !sep_v8_read_frame(walk, env, layout))
		return SEP_SCRIPT_NONE;
	step = sep_v8_is_known(walk, env, layout, is_builtin) ? sep_v8_leave(walk, env, layout) :
								sep_v8_step_anew(walk, env, layout);
	if (!is_in_file && step != SEP_SCRIPT_NONE)
		walk->frame.kind |= is_builtin ? SEP_V8_IN_COPY : SEP_V8_ON_HEAP;
	return step;
}

/* V8's helper threads have an isolate too, whose frames are on another stack. */
static __always_inline bool sep_v8_is_above(const struct sep_script_walk *walk, __u64 fp)
{
	return fp - walk->at.sp - 1 < SEP_MAX_FRAME_SIZE &&
	       (fp < walk->tls || walk->tls < walk->at.sp);
}

/* The simplest calls of native code leave no note. Until that makes a frame, BP is V8's. */
static __always_inline bool sep_v8_leave_leaf(struct sep_script_walk *walk,
					      struct sep_script_env *env,
					      const struct sep_v8_layout *layout)
{
	return !walk->depth && sep_v8_read_frame(walk, env, layout) &&
	       sep_v8_identify(walk, env, layout, sep_v8_state(walk)->shared) &&
	       sep_v8_leave_frameless(walk, env, layout);
}

/* From native code, moves to the innermost of V8's frames above @walk->floor. */
SEP_SCRIPT_PART int sep_v8_anchor(struct sep_script_walk *walk, struct sep_script_env *env,
				  const struct sep_v8_layout *layout)
{
	const struct sep_v8_state *state;
	__u64 fp, sp, ip;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout) ||
	    !sep_v8_begin(walk, env, layout))
		return SEP_SCRIPT_NONE;
	state = sep_v8_state(walk);
	fp = state->fast_call_fp;
	if (sep_v8_is_above(walk, fp) && fp - 1 < state->exit_fp - 1) {
		/* Such a call makes no exit frame, and its SP is not kept. */
		sp = fp - SEP_V8_FP_FUNCTION;
		ip = sep_peek64(env, state->isolate + layout->isolate.fast_call_ip);
	} else if (sep_v8_is_above(walk, state->exit_fp)) {
		fp = state->exit_fp;
		sp = sep_peek64(env, fp - SEP_V8_FP_EXIT_SP);
		ip = sep_peek64(env, sp - 8);
	} else {
		return sep_v8_leave_leaf(walk, env, layout) ? SEP_SCRIPT_FRAME : SEP_SCRIPT_NONE;
	}
	if (sp <= walk->at.sp || sp > fp || sep_v8_place(walk, layout, ip) == SEP_V8_IN_NATIVE)
		return SEP_SCRIPT_NONE;
	sep_script_return(walk, ip, sp, fp);
	return SEP_SCRIPT_FRAME;
}

#endif

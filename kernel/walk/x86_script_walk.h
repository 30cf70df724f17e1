/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Walks the user stack of a program that has a runtime: first the frames that the runtime keeps on
 * the heap, and then the stack itself, where the runtime is offered each frame before the rules.
 *
 * A runtime's frames cannot be had later from a copy, since what they point to changes. So a miss
 * does not end the walk. It leaves a gap for the collector, and goes on at the next such frame.
 */
#ifndef SEP_WALK_X86_SCRIPT_WALK_H
#define SEP_WALK_X86_SCRIPT_WALK_H

#include "cpython.h"
#include "x86_hotspot.h"
#include "x86_v8.h"

/* As sep_walk_step() on @walk->at. */
static __always_inline enum sep_step sep_script_by_rule(struct sep_script_env *env,
							struct sep_script_walk *walk, __u64 *frame);
/* Stores @walk->frame as number @walk->count, which is below @walk->limit. */
static __always_inline void sep_script_store(struct sep_script_env *env,
					     const struct sep_script_walk *walk);
/* Word @index of the table's @known. */
static __always_inline __u64 sep_script_known(struct sep_script_env *env, __u32 index);

/* The caller has set @at, @regs and @tls. */
static __always_inline void sep_script_begin(struct sep_script_walk *walk, __u32 mode, __u32 limit,
					     __u64 space)
{
	walk->floor = walk->at.sp;
	walk->salt = space * 0x9e3779b97f4a7c15ULL;
	walk->depth = 0;
	walk->mode = mode;
	walk->count = 0;
	walk->limit = mode == SEP_MODE_LEAF ? SEP_LEAF_FRAMES : limit;
	walk->flags = SEP_SCRIPTS_FULL | (mode == SEP_MODE_LEAF ? SEP_SCRIPTS_LEAF :
					  mode == SEP_MODE_POINTERS ? SEP_SCRIPTS_POINTERS : 0);
	walk->on_stack = false;
	walk->in_gap = false;
	walk->seeks_anchor = false;
	walk->has_missed = false;
	walk->has_news = false;
	__builtin_memset(walk->state, 0, sizeof(walk->state));
}

/* The walk has come to its end by itself. Returns false, for the step that found that. */
static __always_inline bool sep_script_end(struct sep_script_walk *walk, __u32 flags)
{
	walk->flags = (walk->flags & ~SEP_SCRIPTS_FULL) | flags;
	return false;
}

/* False if there is no room for it. */
SEP_SCRIPT_PART int sep_script_add(struct sep_script_walk *walk, struct sep_script_env *env,
				   __u32 runtime)
{
	__u32 bit;

	if (sep_is_null(walk) || sep_is_null(env) || walk->count >= walk->limit)
		return false;
	walk->frame.runtime = (__u8)runtime;
	sep_script_store(env, walk);
	walk->count++;
	if (runtime <= SEP_RUNTIME_GAP || !walk->frame.object)
		return true;
	bit = SEP_SCRIPT_BIT(walk->salt, walk->frame.object, walk->frame.check);
	walk->has_news |= !(sep_script_known(env, bit / 64) >> bit % 64 & 1);
	return true;
}

static __always_inline bool sep_script_on_heap(struct sep_script_walk *walk,
					       struct sep_script_env *env,
					       const struct sep_script_program *program)
{
	enum sep_script_step step = SEP_SCRIPT_NONE;

	walk->frame = (struct sep_script_frame){};
	if (sep_rules_load(program->heap_runtime) == SEP_RUNTIME_CPYTHON)
		step = sep_cpython_next(walk, env, (const void *)program->heap_layout);
	if (step == SEP_SCRIPT_AGAIN)
		return true;
	/* Some room is kept for the stack, whose innermost frames say where the CPU was. */
	if (step == SEP_SCRIPT_FRAME && walk->count < walk->limit - walk->limit / 32 - 1) {
		sep_script_add(walk, env, SEP_RUNTIME_CPYTHON);
		if (walk->mode != SEP_MODE_LEAF)
			return true;
	} else if (step != SEP_SCRIPT_NONE) {
		walk->flags |= SEP_SCRIPTS_CUT;
	}
	walk->on_stack = true;
	__builtin_memset(walk->state, 0, sizeof(walk->state));
	return true;
}

static __always_inline bool sep_script_by_pointer(struct sep_script_walk *walk,
						  struct sep_script_env *env)
{
	__u64 bp = walk->at.bp, ip;

	if (bp % 8 || bp - walk->at.sp >= SEP_MAX_FRAME_SIZE)
		return false;
	ip = sep_peek64(env, bp + 8);
	if (!ip)
		return false;
	sep_script_return(walk, ip, bp + 16, sep_peek64(env, bp));
	walk->depth++;
	return true;
}

/* Asks the runtime where it last left its own code, and goes on there. */
static __always_inline bool sep_script_seek_anchor(struct sep_script_walk *walk,
						   struct sep_script_env *env, __u32 runtime,
						   const void *layout)
{
	enum sep_script_step step = runtime == SEP_RUNTIME_HOTSPOT ?
				    sep_hotspot_anchor(walk, env, layout) :
				    sep_v8_anchor(walk, env, layout);

	walk->seeks_anchor = step == SEP_SCRIPT_AGAIN;
	walk->depth += step == SEP_SCRIPT_FRAME;
	if (step == SEP_SCRIPT_AGAIN || step == SEP_SCRIPT_FRAME)
		return true;
	return sep_script_by_pointer(walk, env) || sep_script_end(walk, 0);
}

static __always_inline bool sep_script_begin_gap(struct sep_script_walk *walk,
						 struct sep_script_env *env)
{
	if (!walk->has_missed)
		walk->missed = walk->at;
	walk->has_missed = true;
	walk->frame.object = walk->at.bp;
	walk->frame.kind = (__u16)walk->at.arrival;
	return sep_script_add(walk, env, SEP_RUNTIME_GAP);
}

static __always_inline bool sep_script_native(struct sep_script_walk *walk,
					      struct sep_script_env *env, __u32 runtime)
{
	if (walk->in_gap)
		return sep_script_by_pointer(walk, env) || sep_script_end(walk, 0);
	if (walk->mode == SEP_MODE_POINTERS) {
		if (!sep_script_add(walk, env, SEP_RUNTIME_NATIVE))
			return false;
		if (sep_script_by_pointer(walk, env))
			return true;
	} else if (walk->mode == SEP_MODE_RULES) {
		enum sep_step step = sep_script_by_rule(env, walk, &walk->frame.ip);

		if (step != SEP_STEP_MISS) {
			walk->depth++;
			return sep_script_add(walk, env, SEP_RUNTIME_NATIVE) &&
			       (step == SEP_STEP_MORE || sep_script_end(walk, 0));
		}
	}
	if (walk->mode >= SEP_MODE_COPY && !sep_script_begin_gap(walk, env))
		return false;
	walk->in_gap = true;
	walk->seeks_anchor = true;
	return runtime || sep_script_end(walk, 0);
}

static __always_inline bool sep_script_on_stack(struct sep_script_walk *walk,
						struct sep_script_env *env,
						const struct sep_script_program *program)
{
	__u32 runtime = sep_rules_load(program->stack_runtime);
	enum sep_script_step step = SEP_SCRIPT_NONE;
	const void *layout = program->stack_layout;
	bool is_function;

	if (walk->seeks_anchor)
		return sep_script_seek_anchor(walk, env, runtime, layout);
	walk->frame = (struct sep_script_frame){
		.ip = walk->at.ip | (walk->at.arrival == SEP_ARRIVAL_EXACT ? SEP_FRAME_EXACT : 0),
		.sp = walk->at.sp,
	};
	if (runtime == SEP_RUNTIME_HOTSPOT)
		step = sep_hotspot_step(walk, env, layout);
	else if (runtime == SEP_RUNTIME_V8)
		step = sep_v8_step(walk, env, layout);
	if (step == SEP_SCRIPT_AGAIN)
		return true;
	if (step == SEP_SCRIPT_NONE)
		return sep_script_native(walk, env, runtime);

	is_function = walk->frame.flags & SEP_SCRIPT_FUNCTION;
	if ((walk->mode != SEP_MODE_LEAF || !walk->depth || is_function) &&
	    !sep_script_add(walk, env, runtime))
		return false;
	if (walk->mode == SEP_MODE_LEAF && is_function)
		return sep_script_end(walk, 0);
	walk->in_gap = false;
	walk->floor = walk->at.sp;
	walk->depth++;
	return step == SEP_SCRIPT_FRAME || sep_script_end(walk, SEP_SCRIPTS_CUT);
}

/* False at the end. The caller takes at most SEP_SCRIPT_STEPS. */
static __always_inline bool sep_script_step(struct sep_script_walk *walk,
					    struct sep_script_env *env,
					    const struct sep_script_program *program)
{
	return walk->on_stack ? sep_script_on_stack(walk, env, program) :
				sep_script_on_heap(walk, env, program);
}

/*
 * The reads have run out in the step that began with @count frames. That step has taken zeroes for
 * what it could not read, and they could be the end of the stack or another function's id.
 */
static __always_inline void sep_script_give_up(struct sep_script_walk *walk, __u32 count)
{
	walk->count = count;
	walk->flags |= SEP_SCRIPTS_FULL;
}

/* Sets the head of the part, and returns its size. */
static __always_inline __u32 sep_script_finish(const struct sep_script_walk *walk,
					       const struct sep_script_program *program,
					       struct sep_scripts *part)
{
	part->salt = walk->salt;
	part->program = sep_rules_load(program->id);
	part->flags = (__u16)walk->flags;
	part->count = (__u16)walk->count;
	return sizeof(*part) + walk->count * sizeof(part->frames[0]);
}

#endif

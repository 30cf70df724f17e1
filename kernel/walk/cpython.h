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

#include "script.h"

#define SEP_CPYTHON_HASHED_WORDS	64	/* the last ones of a string or a line table */
#define SEP_CPYTHON_HASHED_TABLES	8	/* the innermost frames'; more cost too much */
#define SEP_CPYTHON_SEARCH_STEPS	4096
#define SEP_CPYTHON_ABSENT_SAMPLES	64	/* between searches for a thread with no state */
#define SEP_CPYTHON_OWNED_BY_C		3	/* a frame's owner, from here up */
#define SEP_CPYTHON_SUSPENDED		1	/* a struct sep_script_frame's kind */

/* How frames are tied to the calls of the evaluator, _PyEval_EvalFrameDefault(). */
enum sep_cpython_frames {
	SEP_CPYTHON_OBJECTS,	/* to 3.10: each has a call of its own */
	SEP_CPYTHON_CFRAMES,	/* 3.11: each call has a _PyCFrame on its stack */
	SEP_CPYTHON_ENTRIES,	/* from 3.12: each call links in a frame that is on its stack */
};

/* Two addresses, and then offsets. One that a version lacks is 0. */
struct sep_cpython_layout {
	__u64 interpreters;	/* has the first of the list */
	__u64 holder;		/* has the GIL's last holder, if there is only one GIL */
	__u32 interp_next, interp_threads, interp_holder;
	__u32 thread_prev, thread_next, thread_interp, thread_id, thread_frame, thread_cframe;
	__u32 cframe_frame, cframe_previous;
	__u32 frame_previous, frame_code, frame_instruction, frame_owner, frame_copy;
	__u32 frame_generator, frame_depth;
	__u32 code_name, code_file, code_first_line, code_table, code_instructions, code_copies;
	__u32 object_size, bytes_data;
	__u32 text_length, text_state, text_ascii, text_compact;

	__u32 running_depth;	/* what is at @frame_depth while an evaluator runs the frame */
	__u8 text_kind_bit;	/* in the state; the bits for compact and ASCII follow the kind */
	__u8 frames;		/* an enum sep_cpython_frames */
	__u8 lasti_shift;	/* makes bytes of f_lasti */
};

/* The words of @walk->state. */
enum {
	SEP_CPYTHON_STEPS,	/* that gave no frame */
	SEP_CPYTHON_INTERP,
	SEP_CPYTHON_THREAD,	/* the next to look at in the interpreter's list */
	SEP_CPYTHON_ABSENT,	/* the hint to leave if that list does not have ours */
	SEP_CPYTHON_FRAME,
	SEP_CPYTHON_CFRAME,
	SEP_CPYTHON_CODE,	/* of the last frame, and its check */
	SEP_CPYTHON_CHECK,
	SEP_CPYTHON_FILES,	/* four pairs of a file's name and its hash */
};

/* The characters of a string. */
struct sep_cpython_text {
	__u64 start, size;
	__u32 width;
};

static __always_inline struct sep_cpython_text
sep_cpython_text(struct sep_script_env *env, const struct sep_cpython_layout *layout, __u64 object)
{
	__u32 state = sep_peek32(env, object + layout->text_state) >> layout->text_kind_bit % 32;
	struct sep_cpython_text text;

	text.width = state & 7;
	text.size = sep_peek64(env, object + layout->text_length) * text.width;
	text.start = object + (state & 16 ? layout->text_ascii : layout->text_compact);
	if (!(state & 8))
		text.start = sep_peek64(env, object + layout->text_compact);
	return text;
}

/* The offset of the first word that a hash of @size bytes covers. */
static __always_inline __u64 sep_cpython_hashed_from(__u64 size)
{
	__u64 words = (size + 7) / 8;

	return words > SEP_CPYTHON_HASHED_WORDS ? (words - SEP_CPYTHON_HASHED_WORDS) * 8 : 0;
}

/* What follows the bytes in their last word is padding, which does not change. */
SEP_SCRIPT_PART __u64 sep_cpython_hash(struct sep_script_env *env, __u64 start, __u64 size)
{
	__u64 at = start + sep_cpython_hashed_from(size), hash = sep_script_hash(0, size);
	int i;

	if (sep_is_null(env))
		return 0;
	for (i = 0; i < SEP_CPYTHON_HASHED_WORDS && at < start + size; i++, at += 8)
		hash = sep_script_hash(hash, sep_peek64(env, at));
	return hash;
}

SEP_SCRIPT_PART __u64 sep_cpython_hash_text(struct sep_script_env *env,
					    const struct sep_cpython_layout *layout, __u64 object)
{
	struct sep_cpython_text text;

	if (sep_is_null(env) || sep_is_null(layout))
		return 0;
	text = sep_cpython_text(env, layout, object);
	return sep_cpython_hash(env, text.start, text.size);
}

static __always_inline __u64 sep_cpython_check(__u64 name, __u64 file, __u32 first_line)
{
	return sep_script_hash(sep_script_hash(sep_script_hash(0, first_line), name), file);
}

/* Stands for a line table that is not read. */
static __always_inline __u64 sep_cpython_table_id(struct sep_script_env *env,
						  const struct sep_cpython_layout *layout,
						  __u64 code, __u64 table)
{
	return table ^ sep_peek64(env, code + layout->object_size) << 44;
}

/* Sets the check and the line table of @walk->frame. False if its code is CPython's own glue. */
SEP_SCRIPT_PART int sep_cpython_identify(struct sep_script_walk *walk, struct sep_script_env *env,
					 const struct sep_cpython_layout *layout)
{
	__u64 code, name, file, table, size = 0, *known;
	__u32 first_line;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return false;
	code = walk->frame.object;
	table = sep_peek64(env, code + layout->code_table);
	walk->frame.extra = sep_cpython_table_id(env, layout, code, table);
	if (code != walk->state[SEP_CPYTHON_CODE]) {
		first_line = sep_peek32(env, code + layout->code_first_line);
		file = sep_peek64(env, code + layout->code_file);
		name = sep_peek64(env, code + layout->code_name);
		/* From 3.13, such a frame checks what __init__() has returned. */
		if (name && name == file && !first_line)
			return false;
		known = &walk->state[SEP_CPYTHON_FILES + (sep_script_hash(0, file) >> 32 & 6)];
		if (known[0] != file)
			known[1] = sep_cpython_hash_text(env, layout, file);
		known[0] = file;
		walk->state[SEP_CPYTHON_CODE] = code;
		walk->state[SEP_CPYTHON_CHECK] =
			sep_cpython_check(sep_cpython_hash_text(env, layout, name), known[1],
					  first_line);
	}
	walk->frame.check = walk->state[SEP_CPYTHON_CHECK];
	if (walk->count < SEP_CPYTHON_HASHED_TABLES)
		size = sep_peek64(env, table + layout->object_size);
	if (size)
		walk->frame.extra = sep_cpython_hash(env, table + layout->bytes_data, size);
	return true;
}

static __always_inline __u32 sep_cpython_position(struct sep_script_env *env,
						  const struct sep_cpython_layout *layout,
						  __u64 frame, __u64 code)
{
	__u64 instruction = frame + layout->frame_instruction;
	__u64 start = code + layout->code_instructions;

	if (layout->frames == SEP_CPYTHON_OBJECTS)
		return sep_peek32(env, instruction) << layout->lasti_shift % 2;
	/* Without a GIL, each thread runs its own copy. The array of them begins with its size. */
	if (layout->code_copies)
		start = sep_peek64(env, sep_peek64(env, code + layout->code_copies) + 8 +
					8ULL * sep_peek32(env, frame + layout->frame_copy));
	return (__u32)(sep_peek64(env, instruction) - start);
}

static __always_inline bool sep_cpython_is_entry(struct sep_script_env *env,
						 const struct sep_cpython_layout *layout,
						 __u64 frame)
{
	return layout->frames == SEP_CPYTHON_ENTRIES &&
	       sep_peek8(env, frame + layout->frame_owner) >= SEP_CPYTHON_OWNED_BY_C;
}

/* throw() links in the frames of generators that only pass it on. No evaluator runs them. */
static __always_inline void sep_cpython_mark_suspended(struct sep_script_walk *walk,
						       struct sep_script_env *env,
						       const struct sep_cpython_layout *layout,
						       __u64 frame)
{
	if (!sep_peek64(env, frame + layout->frame_generator) ||
	    sep_peek32(env, frame + layout->frame_depth) == layout->running_depth)
		return;
	walk->frame.kind = SEP_CPYTHON_SUSPENDED;
	/* 3.9 does not link them to their callers. This makes the next step say so. */
	if (!walk->state[SEP_CPYTHON_FRAME])
		walk->state[SEP_CPYTHON_FRAME] = 1;
}

/* An evaluator's frames end at the one that is current in the evaluator outside it. */
static __always_inline void sep_cpython_follow_cframe(struct sep_script_walk *walk,
						      struct sep_script_env *env,
						      const struct sep_cpython_layout *layout)
{
	__u64 outer = sep_peek64(env, walk->state[SEP_CPYTHON_CFRAME] + layout->cframe_previous);

	walk->frame.sp = walk->state[SEP_CPYTHON_CFRAME];
	if (sep_peek64(env, outer + layout->cframe_frame) == walk->state[SEP_CPYTHON_FRAME])
		walk->state[SEP_CPYTHON_CFRAME] = outer;
}

SEP_SCRIPT_PART int sep_cpython_frame(struct sep_script_walk *walk, struct sep_script_env *env,
				      const struct sep_cpython_layout *layout)
{
	__u64 frame, previous;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	frame = walk->state[SEP_CPYTHON_FRAME];
	previous = sep_peek64(env, frame + layout->frame_previous);
	walk->state[SEP_CPYTHON_FRAME] = previous;
	if (sep_cpython_is_entry(env, layout, frame))
		return SEP_SCRIPT_AGAIN;
	/* From 3.14 the pointer has a tag. */
	walk->frame.object = sep_peek64(env, frame + layout->frame_code) & -8ULL;
	if (!walk->frame.object)
		return SEP_SCRIPT_BROKEN;
	walk->frame.position = sep_cpython_position(env, layout, frame, walk->frame.object);
	walk->frame.flags = SEP_SCRIPT_FUNCTION;
	if (layout->frames == SEP_CPYTHON_OBJECTS) {
		sep_cpython_mark_suspended(walk, env, layout, frame);
	} else if (layout->frames == SEP_CPYTHON_CFRAMES) {
		sep_cpython_follow_cframe(walk, env, layout);
	} else if (sep_cpython_is_entry(env, layout, previous)) {
		walk->frame.sp = previous;
		walk->state[SEP_CPYTHON_FRAME] = sep_peek64(env, previous + layout->frame_previous);
	}
	return sep_cpython_identify(walk, env, layout) ? SEP_SCRIPT_FRAME : SEP_SCRIPT_AGAIN;
}

/* It has the thread's state in this interpreter or, if it is odd, says that there is none. */
static __always_inline __u64 *sep_cpython_hint(struct sep_script_walk *walk)
{
	__u64 hash = sep_script_hash(walk->salt + walk->state[SEP_CPYTHON_INTERP], walk->tls);

	return &walk->memo[(hash >> 32) % SEP_SCRIPT_MEMO];
}

/*
 * To 3.12, threads take turns with one state of a subinterpreter, which keeps its creator's ID. So
 * there it counts whose stack the evaluator is on. A stack ends at the thread pointer, if below it.
 */
static __always_inline bool sep_cpython_is_ours(const struct sep_script_walk *walk,
						struct sep_script_env *env,
						const struct sep_cpython_layout *layout,
						__u64 thread)
{
	__u64 interp = walk->state[SEP_CPYTHON_INTERP], above;

	if (!layout->thread_cframe || !sep_peek64(env, interp + layout->interp_next))
		return sep_peek64(env, thread + layout->thread_id) == walk->tls;
	above = sep_peek64(env, thread + layout->thread_cframe) - walk->floor;
	return above < walk->tls - walk->floor && above < SEP_MAX_FRAME_SIZE;
}

/* Goes to the frames of @thread, if it is the current thread's state and has any. */
SEP_SCRIPT_PART int sep_cpython_enter(struct sep_script_walk *walk, struct sep_script_env *env,
				      const struct sep_cpython_layout *layout, __u64 thread)
{
	__u64 interp, prev, frame;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout) ||
	    !sep_cpython_is_ours(walk, env, layout, thread))
		return false;
	/* A state that has been freed keeps its ID, which a later thread is given again. */
	interp = walk->state[SEP_CPYTHON_INTERP];
	prev = sep_peek64(env, thread + layout->thread_prev);
	if (sep_peek64(env, thread + layout->thread_interp) != interp ||
	    sep_peek64(env, prev ? prev + layout->thread_next :
				   interp + layout->interp_threads) != thread)
		return false;
	frame = sep_peek64(env, thread + (layout->thread_frame ?: layout->thread_cframe));
	walk->state[SEP_CPYTHON_CFRAME] = frame;
	if (!layout->thread_frame)
		frame = sep_peek64(env, frame + layout->cframe_frame);
	if (!frame)
		return false;
	*sep_cpython_hint(walk) = thread;
	walk->state[SEP_CPYTHON_FRAME] = frame;
	walk->state[SEP_CPYTHON_THREAD] = 0;
	return true;
}

/* Looks at one state of the list. */
SEP_SCRIPT_PART int sep_cpython_search(struct sep_script_walk *walk, struct sep_script_env *env,
				       const struct sep_cpython_layout *layout)
{
	__u64 thread, frame;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	thread = walk->state[SEP_CPYTHON_THREAD];
	if (sep_cpython_enter(walk, env, layout, thread))
		return SEP_SCRIPT_AGAIN;
	/* A state that runs nothing may be about to become ours. It holds its own _PyCFrame. */
	frame = sep_peek64(env, thread + (layout->thread_frame ?: layout->thread_cframe));
	if (!frame || frame - thread < 512)
		walk->state[SEP_CPYTHON_ABSENT] = 0;
	thread = sep_peek64(env, thread + layout->thread_next);
	walk->state[SEP_CPYTHON_THREAD] = thread;
	if (!thread)
		*sep_cpython_hint(walk) = walk->state[SEP_CPYTHON_ABSENT];
	return SEP_SCRIPT_AGAIN;
}

/* The newest comes first, and the main one last: as a rule, that is also from the innermost. */
SEP_SCRIPT_PART int sep_cpython_next_interp(struct sep_script_walk *walk,
					    struct sep_script_env *env,
					    const struct sep_cpython_layout *layout)
{
	__u64 interp, first, absent, *hint;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	interp = walk->state[SEP_CPYTHON_INTERP];
	interp = sep_peek64(env, interp ? interp + layout->interp_next : layout->interpreters);
	if (!interp)
		return SEP_SCRIPT_NONE;
	walk->state[SEP_CPYTHON_INTERP] = interp;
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
	walk->state[SEP_CPYTHON_THREAD] = first;
	if (!sep_peek64(env, interp + layout->interp_next))
		walk->state[SEP_CPYTHON_ABSENT] = absent;
	return SEP_SCRIPT_AGAIN;
}

/* Sets @walk->frame to the next frame, from the innermost. */
SEP_SCRIPT_PART int sep_cpython_next(struct sep_script_walk *walk, struct sep_script_env *env,
				     const struct sep_cpython_layout *layout)
{
	int step;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	if (walk->state[SEP_CPYTHON_FRAME])
		step = sep_cpython_frame(walk, env, layout);
	else if (walk->state[SEP_CPYTHON_THREAD])
		step = sep_cpython_search(walk, env, layout);
	else
		step = sep_cpython_next_interp(walk, env, layout);
	/* A list that runs in a circle must leave steps for the native frames. */
	if (step == SEP_SCRIPT_AGAIN && ++walk->state[SEP_CPYTHON_STEPS] > SEP_CPYTHON_SEARCH_STEPS)
		return SEP_SCRIPT_BROKEN;
	return step;
}

#endif

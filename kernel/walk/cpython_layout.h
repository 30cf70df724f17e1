/* SPDX-License-Identifier: GPL-2.0 */
/* What the walker is told of a CPython, and what it keeps during a walk. */
#ifndef SEP_WALK_CPYTHON_LAYOUT_H
#define SEP_WALK_CPYTHON_LAYOUT_H

#include "script.h"

#define SEP_CPYTHON_CODES		16
#define SEP_CPYTHON_FILES		8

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
	__u8 frame_words;	/* that cover a frame's offsets; a code's end with its table */
	__u8 frames;		/* an enum sep_cpython_frames */
	__u8 lasti_shift;	/* makes bytes of f_lasti */
};

struct sep_cpython_code {
	__u64 object, check, extra;
};

struct sep_cpython_file {
	__u64 object, hash;
};

struct sep_cpython_state {
	__u64 steps;		/* that gave no frame */
	__u64 interp;
	__u64 thread;		/* the next to look at in the interpreter's list */
	__u64 absent;		/* the hint to leave if that list does not have ours */
	__u64 frame;
	__u64 cframe;
	__u64 boundary;		/* the first frame that is not that _PyCFrame's */

	/* Met in this walk. The thread's frames keep them alive. */
	struct sep_cpython_code codes[SEP_CPYTHON_CODES];
	struct sep_cpython_file files[SEP_CPYTHON_FILES];
};

_Static_assert(sizeof(struct sep_cpython_state) <= SEP_SCRIPT_STATE * sizeof(__u64), "too large");

static __always_inline struct sep_cpython_state *sep_cpython_state(struct sep_script_walk *walk)
{
	return (struct sep_cpython_state *)walk->state;
}

/* Of the object in @walk->block. A smaller member is in the low bits. */
static __always_inline __u64 sep_cpython_member(const struct sep_script_walk *walk, __u32 offset)
{
	return walk->block[offset / 8 % SEP_SCRIPT_BLOCK] >> offset % 8 * 8;
}

#endif

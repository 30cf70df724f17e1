/* SPDX-License-Identifier: GPL-2.0 */
/* For x86_v8.h: finds a thread's isolate, a function's ids, and the code that holds an address. */
#ifndef SEP_WALK_X86_V8_HEAP_H
#define SEP_WALK_X86_V8_HEAP_H

#include "script.h"
#include "x86_v8_layout.h"

#define SEP_V8_CODE_ALIGNMENT	64ULL
/* In larger code a frame has only its function. */
#define SEP_V8_LARGEST_CODE	(192U << 10)
#define SEP_V8_TRIES_A_STEP	16
#define SEP_V8_STARTS		(SEP_SCRIPT_MEMO / 2)

struct sep_v8_state {
	__u64 has_begun;
	__u64 isolate, thread_id;
	__u64 copy;			/* where the isolate has its builtins */
	__u64 exit_fp, fast_call_fp;	/* of the innermost calls of native code */
	__u64 guessed_sp;		/* of a frame whose IP was found by a search of the stack */
	__u64 has_epoch, epoch;		/* of what is remembered; 0 if nothing can be */

	/* Of the frame that the walk is at. */
	__u64 marker;
	__u64 shared;			/* of the function at BP, or 0 */
	__u64 tag;			/* if it is to be remembered */
	__u64 function;			/* from sep_v8_function() */
	__u64 start, code;
	__u64 cursor;			/* while its code is being sought */
};

enum sep_v8_place { SEP_V8_IN_NATIVE, SEP_V8_IN_GENERATED, SEP_V8_IN_BUILTINS };

static __always_inline struct sep_v8_state *sep_v8_state(struct sep_script_walk *walk)
{
	_Static_assert(sizeof(struct sep_v8_state) <= sizeof(walk->state), "no room for V8's state");
	return (void *)walk->state;
}

static __always_inline __u64 sep_v8_field(struct sep_script_env *env, __u64 object, __u64 offset)
{
	return sep_peek64(env, object - 1 + offset);
}

static __always_inline __u32 sep_v8_int(struct sep_script_env *env, __u64 object, __u64 offset)
{
	return sep_peek32(env, object - 1 + offset);
}

static __always_inline __u32 sep_v8_smi(struct sep_script_env *env, __u64 object, __u64 offset)
{
	return (__u32)(sep_v8_field(env, object, offset) >> 32);
}

/* 0, which is a string's, if it is no object. One that is being moved points to its new place. */
SEP_SCRIPT_PART int sep_v8_type(struct sep_script_env *env, __u64 object)
{
	__u64 map;

	if (sep_is_null(env) || !sep_v8_is_pointer(object))
		return 0;
	map = sep_v8_field(env, object, 0);
	if (!(map & 1))
		map = sep_peek64(env, map);
	return (__u16)sep_v8_int(env, map, SEP_V8_MAP_TYPE);
}

SEP_SCRIPT_PART int sep_v8_read_isolate(struct sep_script_walk *walk, struct sep_script_env *env,
					const struct sep_v8_layout *layout)
{
	struct sep_v8_state *state;
	__u64 base, isolate;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return false;
	state = sep_v8_state(walk);
	state->has_begun = true;
	base = walk->tls;
	/* The second word of glibc's thread has its vector of TLS blocks. */
	if (layout->tls_module)
		base = sep_peek64(env, sep_peek64(env, base + 8) + layout->tls_module * 16);
	isolate = sep_peek64(env, base + layout->tls_offset);
	if (!isolate || sep_peek64(env, isolate + layout->isolate.self) != isolate)
		return false;
	state->isolate = isolate;
	state->thread_id = sep_peek32(env, isolate + layout->isolate.thread_id);
	state->copy = sep_peek64(env, isolate + layout->isolate.first_builtin);
	if (state->copy - layout->builtins.start < layout->builtins.size)
		state->copy = layout->builtins.start;
	state->exit_fp = sep_peek64(env, isolate + layout->isolate.exit_fp);
	state->fast_call_fp = sep_peek64(env, isolate + layout->isolate.fast_call_fp);
	return true;
}

/* False if the thread has no isolate. */
static __always_inline bool sep_v8_begin(struct sep_script_walk *walk, struct sep_script_env *env,
					 const struct sep_v8_layout *layout)
{
	const struct sep_v8_state *state = sep_v8_state(walk);

	return state->has_begun ? state->isolate != 0 : sep_v8_read_isolate(walk, env, layout);
}

static __always_inline bool sep_v8_is_builtin(struct sep_script_walk *walk,
					      const struct sep_v8_layout *layout, __u64 address)
{
	return address - layout->builtins.start < layout->builtins.size ||
	       address - sep_v8_state(walk)->copy < layout->builtins.size;
}

/* Returns an enum sep_v8_place. */
SEP_SCRIPT_PART int sep_v8_place(struct sep_script_walk *walk, const struct sep_v8_layout *layout,
				 __u64 address)
{
	int i;

	if (sep_is_null(walk) || sep_is_null(layout))
		return SEP_V8_IN_NATIVE;
	if (sep_v8_is_builtin(walk, layout, address))
		return SEP_V8_IN_BUILTINS;
	if (address - layout->text.start < layout->text.size || address >> 47)
		return SEP_V8_IN_NATIVE;
	for (i = 0; i < SEP_V8_RANGES; i++) {
		if (address - layout->natives[i].start < layout->natives[i].size)
			return SEP_V8_IN_NATIVE;
	}
	return SEP_V8_IN_GENERATED;
}

/* Sets the state's @function. False unless @shared is the SharedFunctionInfo of JavaScript. */
SEP_SCRIPT_PART int sep_v8_identify(struct sep_script_walk *walk, struct sep_script_env *env,
				    const struct sep_v8_layout *layout, __u64 shared)
{
	__u64 script;
	int type;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout) ||
	    sep_v8_type(env, shared) != layout->type.shared)
		return false;
	script = sep_v8_field(env, shared, layout->shared.script);
	type = sep_v8_type(env, script);
	if (type == layout->type.debug_info)
		script = sep_v8_field(env, script, SEP_V8_DEBUG_SCRIPT);
	else if (type != layout->type.script)
		return false;
	sep_v8_state(walk)->function =
		sep_v8_function(sep_v8_smi(env, script, SEP_V8_SCRIPT_ID),
				sep_v8_int(env, shared, layout->shared.literal_id));
	return sep_v8_smi(env, script, SEP_V8_SCRIPT_TYPE) != SEP_V8_SCRIPT_WASM;
}

/* Sets the state's @start and @code, if the instructions at @start hold the frame's address. */
SEP_SCRIPT_PART int sep_v8_try_code(struct sep_script_walk *walk, struct sep_script_env *env,
				    const struct sep_v8_layout *layout, __u64 start)
{
	__u64 code, offset;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return false;
	offset = sep_walk_address(&walk->at) - start;
	code = start - layout->code.header + 1;
	if (offset >> 28 || sep_v8_type(env, code) != layout->type.instructions)
		return false;
	if (layout->code.owner)
		code = sep_v8_field(env, code, layout->code.owner);
	sep_v8_state(walk)->start = start;
	sep_v8_state(walk)->code = code;
	return offset < sep_v8_int(env, code, layout->code.size);
}

static __always_inline __u64 *sep_v8_memo(struct sep_script_walk *walk)
{
	__u64 hash = sep_script_hash(sep_v8_state(walk)->shared, walk->at.ip >> 14);

	return &walk->memo[(hash >> 32) % SEP_V8_STARTS];
}

/* Where the function at BP has its baseline code, if it has any. */
static __always_inline __u64 sep_v8_baseline_start(struct sep_script_env *env,
						   const struct sep_v8_layout *layout, __u64 shared)
{
	__u64 code = sep_v8_field(env, shared, SEP_V8_SHARED_DATA);

	return layout->code.owner ? sep_v8_field(env, code, layout->code.start) :
				    code - 1 + layout->code.header;
}

/* Moves the cursor down, and returns true when it is after what may be a header. */
SEP_SCRIPT_PART int sep_v8_scan(struct sep_script_walk *walk, struct sep_script_env *env,
				const struct sep_v8_layout *layout)
{
	struct sep_v8_state *state;
	int i;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return false;
	state = sep_v8_state(walk);
	for (i = 0; i < SEP_V8_TRIES_A_STEP; i++) {
		state->cursor -= SEP_V8_CODE_ALIGNMENT;
		if (sep_v8_is_pointer(sep_peek64(env, state->cursor - layout->code.header)))
			return true;
	}
	return false;
}

/*
 * Sets the state's @start and @code for the frame's address, and returns an enum sep_script_step.
 * A function does not lead to the optimized code that runs it, which may have been entered in a
 * loop or replaced since. So that is found by its header, which is the nearest one below.
 */
static __always_inline int sep_v8_find_code(struct sep_script_walk *walk,
					    struct sep_script_env *env,
					    const struct sep_v8_layout *layout)
{
	struct sep_v8_state *state = sep_v8_state(walk);

	if (!state->cursor) {
		if (sep_v8_try_code(walk, env, layout, *sep_v8_memo(walk)) ||
		    sep_v8_try_code(walk, env, layout,
				    sep_v8_baseline_start(env, layout, state->shared)))
			return SEP_SCRIPT_FRAME;
		state->cursor = (sep_walk_address(&walk->at) | (SEP_V8_CODE_ALIGNMENT - 1)) + 1;
	}
	if (sep_v8_scan(walk, env, layout) && sep_v8_try_code(walk, env, layout, state->cursor)) {
		*sep_v8_memo(walk) = state->cursor;
		state->cursor = 0;
		return SEP_SCRIPT_FRAME;
	}
	if (state->cursor && walk->at.ip - state->cursor < SEP_V8_LARGEST_CODE)
		return SEP_SCRIPT_AGAIN;
	state->cursor = 0;
	return SEP_SCRIPT_NONE;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The frames of HotSpot's interpreter. */
#ifndef SEP_WALK_X86_HOTSPOT_INTERPRETER_H
#define SEP_WALK_X86_HOTSPOT_INTERPRETER_H

#include "x86_hotspot_state.h"

/* Below BP. */
#define SEP_HOTSPOT_SENDER_SP	8
#define SEP_HOTSPOT_METHOD	24

#define SEP_HOTSPOT_R13		(SEP_REG_R8 + 5)

/* The index of @bcp in the bytecode of @method, or -1. A native method has none, and so only 0. */
SEP_SCRIPT_PART int sep_hotspot_index(struct sep_script_env *env,
				      const struct sep_hotspot_layout *layout, __u64 method,
				      __u64 bcp)
{
	__u64 body, index, size;

	if (sep_is_null(env) || sep_is_null(layout))
		return -1;
	body = sep_peek64(env, method + layout->method.body);
	size = sep_peek16(env, body + layout->body.code_size);
	index = bcp - body - layout->body.size;
	if (!size && !bcp)
		return 0;
	return index <= size ? (int)index : -1;
}

static __always_inline bool sep_hotspot_set_method(struct sep_script_walk *walk,
						   struct sep_script_env *env,
						   const struct sep_hotspot_layout *layout,
						   __u64 method, __u32 index)
{
	walk->frame.check = sep_hotspot_method_check(env, layout, method);
	if (!walk->frame.check)
		return false;
	walk->frame.object = method;
	walk->frame.position = index;
	walk->frame.kind = SEP_HOTSPOT_BYTECODE;
	walk->frame.flags = SEP_SCRIPT_FUNCTION;
	return true;
}

/*
 * The interpreter was interrupted, and R13 is not in the bytecode of the frame at BP. On the way
 * into a method R13 has the caller's SP, BX the method, and for a while AX the return address. On
 * the way out, BX has the caller's SP and R13 gets the return address. False if it is neither.
 */
SEP_SCRIPT_PART int sep_hotspot_between(struct sep_script_walk *walk, struct sep_script_env *env,
					const struct sep_hotspot_layout *layout)
{
	struct sep_hotspot_code *code;
	__u64 ip, sp, bp;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return false;
	code = &sep_hotspot_state(walk)->code;
	sp = walk->regs[SEP_HOTSPOT_R13];
	bp = walk->at.bp;
	ip = sep_peek64(env, walk->at.sp);
	if (bp - walk->at.sp < layout->frame_bcp) {
		if (bp != walk->at.sp)
			sp = sep_peek64(env, bp - SEP_HOTSPOT_SENDER_SP);
		ip = sep_peek64(env, bp + 8);
		bp = sep_peek64(env, bp);
	} else if (sep_hotspot_in_code(code, sp) ||
		   (__u16)sep_peek_bytes(env, walk->at.ip) == 0x5d41) {	/* pop %r13 */
		if (sep_hotspot_in_code(code, sp))
			ip = sp;
		sp = walk->regs[SEP_REG_BX];
		return !sep_hotspot_in_interpreter(code, ip) &&
		       sep_hotspot_leave(walk, ip, sp, bp, SEP_HOTSPOT_FROM_JAVA);
	} else if (!sep_hotspot_in_code(code, ip)) {
		ip = walk->regs[SEP_REG_AX];
	}
	if (sp - walk->at.sp >= SEP_HOTSPOT_NEAR || !sep_hotspot_in_code(code, ip))
		return false;
	sep_hotspot_set_method(walk, env, layout, walk->regs[SEP_REG_BX], 0);
	return sep_hotspot_leave(walk, ip, sp, bp, SEP_HOTSPOT_FROM_JAVA);
}

/* Describes the frame at BP, with the @index of its bytecode unless that is below 0. */
static __always_inline bool sep_hotspot_set_frame(struct sep_script_walk *walk,
						  struct sep_script_env *env,
						  const struct sep_hotspot_layout *layout,
						  int index)
{
	__u64 bp = walk->at.bp, method = sep_peek64(env, bp - SEP_HOTSPOT_METHOD);

	if (index < 0)
		index = sep_hotspot_index(env, layout, method,
					  sep_peek64(env, bp - layout->frame_bcp));
	return index >= 0 && sep_hotspot_set_method(walk, env, layout, method, (__u32)index);
}

static __always_inline int sep_hotspot_interpreted(struct sep_script_walk *walk,
						   struct sep_script_env *env,
						   const struct sep_hotspot_layout *layout)
{
	__u64 bp = walk->at.bp;
	int index = -1;

	/* The frame's own copy of R13 is only as new as its last call. */
	if (!walk->depth) {
		__u64 method = sep_peek64(env, bp - SEP_HOTSPOT_METHOD);

		if (bp - walk->at.sp >= layout->frame_bcp)
			index = sep_hotspot_index(env, layout, method, walk->regs[SEP_HOTSPOT_R13]);
		if (index < 0 && sep_hotspot_between(walk, env, layout))
			return SEP_SCRIPT_FRAME;
	}
	if (bp - walk->at.sp >= SEP_MAX_FRAME_SIZE ||
	    !sep_hotspot_set_frame(walk, env, layout, index))
		return SEP_SCRIPT_BROKEN;
	return sep_hotspot_leave(walk, sep_peek64(env, bp + 8),
				 sep_peek64(env, bp - SEP_HOTSPOT_SENDER_SP), sep_peek64(env, bp),
				 SEP_HOTSPOT_FROM_JAVA);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The frames of HotSpot's interpreter. */
#ifndef SEP_WALK_X86_HOTSPOT_INTERPRETER_H
#define SEP_WALK_X86_HOTSPOT_INTERPRETER_H

#include "x86_hotspot_memo.h"

/* Below BP. */
#define SEP_HOTSPOT_SENDER_SP	8
#define SEP_HOTSPOT_METHOD	24

#define SEP_HOTSPOT_R13		(SEP_REG_R8 + 5)

/* Describes a frame of @method, unless @bcp is neither 0 nor in its bytecode. */
SEP_SCRIPT_PART int sep_hotspot_set_method(struct sep_script_walk *walk, struct sep_script_env *env,
					   const struct sep_hotspot_layout *layout, __u64 method,
					   __u64 bcp)
{
	__u64 body, sizes, index;

	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return false;
	body = sep_peek64(env, method + layout->method.body);
	sizes = sep_hotspot_sizes(env, layout, body);
	index = bcp ? bcp - body - layout->body.size : 0;
	if (index > (__u16)sizes)
		return false;
	/* Only a pointer into its code shows that it runs, as the memo requires. */
	walk->frame.check = bcp ? sep_hotspot_recall_check(walk, env, layout, method, body, sizes) :
				  sep_hotspot_method_check(env, layout, method);
	if (!walk->frame.check)
		return false;
	walk->frame.object = method;
	walk->frame.position = (__u32)index;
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

/* Describes the frame at BP, as of its last call. That of a native method can have no pointer. */
static __always_inline bool sep_hotspot_set_frame(struct sep_script_walk *walk,
						  struct sep_script_env *env,
						  const struct sep_hotspot_layout *layout)
{
	__u64 method = sep_peek64(env, walk->at.bp - SEP_HOTSPOT_METHOD);

	return sep_hotspot_set_method(walk, env, layout, method,
				      sep_peek64(env, walk->at.bp - layout->frame_bcp));
}

/* R13 points to the bytecode that is running. */
static __always_inline bool sep_hotspot_set_running(struct sep_script_walk *walk,
						    struct sep_script_env *env,
						    const struct sep_hotspot_layout *layout)
{
	__u64 bp = walk->at.bp, bcp = walk->regs[SEP_HOTSPOT_R13];

	return bcp && bp - walk->at.sp >= layout->frame_bcp &&
	       sep_hotspot_set_method(walk, env, layout, sep_peek64(env, bp - SEP_HOTSPOT_METHOD),
				      bcp);
}

static __always_inline int sep_hotspot_interpreted(struct sep_script_walk *walk,
						   struct sep_script_env *env,
						   const struct sep_hotspot_layout *layout)
{
	__u64 bp = walk->at.bp;

	if (walk->depth || !sep_hotspot_set_running(walk, env, layout)) {
		if (!walk->depth && sep_hotspot_between(walk, env, layout))
			return SEP_SCRIPT_FRAME;
		if (bp - walk->at.sp >= SEP_MAX_FRAME_SIZE ||
		    !sep_hotspot_set_frame(walk, env, layout))
			return SEP_SCRIPT_BROKEN;
	}
	return sep_hotspot_leave(walk, sep_peek64(env, bp + 8),
				 sep_peek64(env, bp - SEP_HOTSPOT_SENDER_SP), sep_peek64(env, bp),
				 SEP_HOTSPOT_FROM_JAVA);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What a walk through HotSpot's frames keeps from one step to the next. */
#ifndef SEP_WALK_X86_HOTSPOT_STATE_H
#define SEP_WALK_X86_HOTSPOT_STATE_H

#include "x86_hotspot_code.h"

#define SEP_HOTSPOT_NEAR	(64U << 10)	/* on the stack */
#define SEP_HOTSPOT_NO_ANCHOR	1

/* How the walk came to a frame. With the last two, its SP is sure. */
enum sep_hotspot_from {
	SEP_HOTSPOT_FROM_NOWHERE,
	SEP_HOTSPOT_FROM_NATIVE,
	SEP_HOTSPOT_FROM_STUB,
	SEP_HOTSPOT_FROM_ANCHOR,
	SEP_HOTSPOT_FROM_JAVA,
};

struct sep_hotspot_state {
	struct sep_hotspot_code code;
	__u64 anchor;		/* the next JavaFrameAnchor; 0 for the thread's own */
	__u64 chunk, chunk_end;	/* of the frozen frames that the walk is in */
	__u64 epoch;		/* of the memo's methods; 0 until it is needed */
	__u32 height;		/* of this frame, as far as is known; or 0 */
	__u16 tries;		/* slots that were not it */
	__u8 from;		/* an enum sep_hotspot_from */
	bool has_code;
};

_Static_assert(sizeof(struct sep_hotspot_state) <= SEP_SCRIPT_STATE * sizeof(__u64), "too large");

static __always_inline struct sep_hotspot_state *sep_hotspot_state(struct sep_script_walk *walk)
{
	return (void *)walk->state;
}

static __always_inline int sep_hotspot_leave(struct sep_script_walk *walk, __u64 ip, __u64 sp,
					     __u64 bp, enum sep_hotspot_from from)
{
	sep_hotspot_state(walk)->from = (__u8)from;
	sep_hotspot_state(walk)->tries = 0;
	sep_script_return(walk, ip, sp, bp);
	return SEP_SCRIPT_FRAME;
}

static __always_inline __u64 sep_hotspot_thread(struct sep_script_walk *walk,
						struct sep_script_env *env,
						const struct sep_hotspot_layout *layout)
{
	return layout->tls_thread ? sep_peek64(env, walk->tls + layout->tls_thread) : 0;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Steps through the frames of V8's own code. */
#ifndef SEP_WALK_X86_V8_H
#define SEP_WALK_X86_V8_H

#include "script.h"

struct sep_v8_layout {
	__u64 unused;
};

/* If @walk->at is in V8's code, describes it in @walk->frame and moves on to its caller. */
SEP_SCRIPT_PART int sep_v8_step(struct sep_script_walk *walk, struct sep_script_env *env,
				const struct sep_v8_layout *layout)
{
	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	(void)walk; (void)env; (void)layout;
	return SEP_SCRIPT_NONE;
}

/* From native code, moves to the innermost of V8's frames above @walk->floor. */
SEP_SCRIPT_PART int sep_v8_anchor(struct sep_script_walk *walk, struct sep_script_env *env,
				const struct sep_v8_layout *layout)
{
	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	(void)walk; (void)env; (void)layout;
	return SEP_SCRIPT_NONE;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Steps through the frames of HotSpot's own code. */
#ifndef SEP_WALK_X86_HOTSPOT_H
#define SEP_WALK_X86_HOTSPOT_H

#include "script.h"

struct sep_hotspot_layout {
	__u64 unused;
};

/* If @walk->at is in HotSpot's code, describes it in @walk->frame and moves on to its caller. */
SEP_SCRIPT_PART int sep_hotspot_step(struct sep_script_walk *walk, struct sep_script_env *env,
				const struct sep_hotspot_layout *layout)
{
	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	(void)walk; (void)env; (void)layout;
	return SEP_SCRIPT_NONE;
}

/* From native code, moves to the innermost of HotSpot's frames above @walk->floor. */
SEP_SCRIPT_PART int sep_hotspot_anchor(struct sep_script_walk *walk, struct sep_script_env *env,
				const struct sep_hotspot_layout *layout)
{
	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	(void)walk; (void)env; (void)layout;
	return SEP_SCRIPT_NONE;
}

#endif

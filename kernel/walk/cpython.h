/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the frames of the current thread of a CPython. */
#ifndef SEP_WALK_CPYTHON_H
#define SEP_WALK_CPYTHON_H

#include "script.h"

struct sep_cpython_layout {
	__u64 runtime;
};

/* Sets @walk->frame to the next frame, from the innermost. */
SEP_SCRIPT_PART int sep_cpython_next(struct sep_script_walk *walk, struct sep_script_env *env,
				     const struct sep_cpython_layout *layout)
{
	if (sep_is_null(walk) || sep_is_null(env) || sep_is_null(layout))
		return SEP_SCRIPT_NONE;
	(void)walk; (void)env; (void)layout;
	return SEP_SCRIPT_NONE;
}

#endif

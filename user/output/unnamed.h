/* SPDX-License-Identifier: GPL-2.0 */
/* The modules whose samples lack names for want of symbols. */
#ifndef SEP_OUTPUT_UNNAMED_H
#define SEP_OUTPUT_UNNAMED_H

#include "output/view.h"

struct unnamed_module {
	const char *path, *build_id;
	const char *reason, *remedy;	/* see profile/lacking.h */
	uint64_t samples;		/* that have no name */
};

/* One for each path, the most samples first. To be freed. */
struct unnamed_module *unnamed_modules(const struct view *view, size_t *count);

#endif

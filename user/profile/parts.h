/* SPDX-License-Identifier: GPL-2.0 */
/* What follows a sample's frames: its data access, its branches and its copy of the stack. */
#ifndef SEP_PROFILE_PARTS_H
#define SEP_PROFILE_PARTS_H

#include "profile/locate.h"

#define SAMPLE_PARTS (SEP_SAMPLE_ACCESS | SEP_SAMPLE_BRANCHES | SEP_SAMPLE_STACK)

struct parts {
	struct locator *locator;
	struct intern edges, branches;
	uint32_t nr_edges;
};

void parts_init(struct parts *parts, struct locator *locator);
void parts_free(struct parts *parts);

/* Fills the columns of @row that come from the parts. Returns the copy of the stack, or NULL. */
const struct sep_user_stack *parts_locate(struct parts *parts, struct process *process,
					  const struct sep_sample *sample, struct tb7_sample *row);

#endif

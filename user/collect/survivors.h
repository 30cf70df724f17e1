/* SPDX-License-Identifier: GPL-2.0 */
/* The tasks that lived when a segment began, so that they are the same ones in both segments. */
#ifndef SEP_COLLECT_SURVIVORS_H
#define SEP_COLLECT_SURVIVORS_H

#include "base/array.h"

struct survivor {
	uint64_t id;
	uint64_t born, replaced;	/* the latter when its ids next passed to another */
};

struct survivors {
	ARRAY(struct survivor) list;
};

/* @tid is 0 for a process. Sort them before the other calls. */
void survivors_add(struct survivors *survivors, uint32_t pid, uint32_t tid, uint64_t born);
void survivors_sort(struct survivors *survivors);

void survivors_replace(struct survivors *survivors, uint32_t pid, uint32_t tid, uint64_t time);
/* As in struct merge_joint. */
bool survivors_are_same(const void *survivors, uint32_t pid, uint32_t tid, uint64_t before,
			uint64_t after);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* For each row of a report: how many members, such as threads, it has, and which has most of it. */
#ifndef SEP_ANALYSIS_LEADERS_H
#define SEP_ANALYSIS_LEADERS_H

#include "base/numbering.h"

struct leader {
	uint32_t member, nr_members;
	uint64_t amount;
};

/* One that is all zeroes is empty. */
struct leaders {
	struct numbering numbering;	/* of row and member */

	ARRAY(uint64_t) amounts;
};

/* @leader is kept by the caller, one for each @row, and starts as all zeroes. */
static inline void leaders_add(struct leaders *leaders, struct leader *leader, uint32_t row,
			       uint32_t member, uint64_t amount)
{
	uint32_t number = numbering_get(&leaders->numbering, row, member);

	if (number == leaders->amounts.count) {
		*array_push(&leaders->amounts) = 0;
		leader->nr_members++;
	}
	leaders->amounts.items[number] += amount;
	if (leaders->amounts.items[number] >= leader->amount) {
		leader->member = member;
		leader->amount = leaders->amounts.items[number];
	}
}

static inline void leaders_free(struct leaders *leaders)
{
	numbering_free(&leaders->numbering);
	free(leaders->amounts.items);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* For each row of a report: how many members, such as threads, contribute, and which the most. */
#ifndef SEP_REPORT_ANALYSIS_TOP_CONTRIBUTOR_H
#define SEP_REPORT_ANALYSIS_TOP_CONTRIBUTOR_H

#include "base/idmap.h"

struct top_contributor {
	uint32_t member, nr_members;
	uint64_t amount;
};

/* One that is all zeroes is empty. */
struct contributors {
	struct idmap idmap;		/* of row and member */

	ARRAY(uint64_t) amounts;
};

/* The caller keeps one @top for each @row, which starts as all zeroes. */
static inline void contributors_add(struct contributors *contributors, struct top_contributor *top,
				    uint32_t row, uint32_t member, uint64_t amount)
{
	uint32_t number = idmap_get(&contributors->idmap, row, member);

	if (number == contributors->amounts.count) {
		*array_push(&contributors->amounts) = 0;
		top->nr_members++;
	}
	contributors->amounts.items[number] += amount;
	if (contributors->amounts.items[number] >= top->amount) {
		top->member = member;
		top->amount = contributors->amounts.items[number];
	}
}

static inline void contributors_free(struct contributors *contributors)
{
	idmap_free(&contributors->idmap);
	free(contributors->amounts.items);
}

#endif

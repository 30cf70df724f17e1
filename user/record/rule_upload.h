/* SPDX-License-Identifier: GPL-2.0 */
/* After a miss, gives the walker the rules for the stack that the collector has had to finish. */
#ifndef SEP_RECORD_RULE_UPLOAD_H
#define SEP_RECORD_RULE_UPLOAD_H

#include "record/rule_table.h"
#include "record/user_stack.h"

struct uploaded_module;

struct rule_uploader {
	struct rule_table *table;	/* NULL if there is no walker */
	struct unwinder *unwinder;
	struct rule_page *page;
	struct rowcache leaves;		/* misses in generated code, by mapping and process */

	ARRAY(struct uploaded_module) modules;	/* by row */
};

void rule_uploader_init(struct rule_uploader *uploader, struct unwinder *unwinder,
			struct rule_table *table);
void rule_uploader_free(struct rule_uploader *uploader);

/* What the unwinder has just made of the copy that came with a miss. */
struct finished_stack {
	const struct sep_miss *miss;
	const struct user_frame *frames;
	size_t count;
	enum sep_arrival arrival;	/* at the first */
	bool whole;
};

void rules_upload(struct rule_uploader *uploader, struct process *process,
		  const struct finished_stack *stack);

#endif

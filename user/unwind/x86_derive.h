/* SPDX-License-Identifier: GPL-2.0 */
/* Works out the rule at one offset of a file, from its tables or else its code. */
#ifndef SEP_UNWIND_DERIVE_H
#define SEP_UNWIND_DERIVE_H

#include "unwind/rule.h"
#include "unwind/table.h"

enum rule_question {
	ASK_EXACT,		/* the CPU was at the offset */
	ASK_RETURN,		/* the byte after it is a return address */
	ASK_FIRST,		/* RULE_OUTERMOST also if it calls main() or a thread's function */
	NR_QUESTIONS
};

/* @fd is the table's file, or -1. */
void derive_rule(const struct unwind_table *table, int fd, uint64_t offset,
		 enum rule_question question, struct unwind_rule *rule);

#endif

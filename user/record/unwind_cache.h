/* SPDX-License-Identifier: GPL-2.0 */
/* The rule at each address of the mapped files, remembered in bounded memory. */
#ifndef SEP_UNWIND_RULES_H
#define SEP_UNWIND_RULES_H

#include "profile/intern.h"
#include "profile/tasks.h"
#include "unwind/derive.h"

struct rule_module {
	struct unwind_table *table;
	bool opened;
	bool foreign;		/* not ELF, as the code files of some runtimes are not */
};

struct rules {
	struct files *files;
	struct intern places;		/* to 1 + an index of @distinct */
	struct intern hashes;		/* likewise */

	ARRAY(struct unwind_rule) distinct;
	ARRAY(struct rule_module) modules;
	size_t table_size;
	int64_t credit;			/* CPU time left for making rules */
	uint64_t time;
};

void rules_init(struct rules *rules, struct files *files);
void rules_free(struct rules *rules);

/* Call this before each sample, with its time. */
void rules_renew(struct rules *rules, uint64_t time);

/* @mapping has been announced, and holds @address. */
const struct unwind_rule *rules_make(struct rules *rules, const struct process *process,
				     const struct mapping *mapping, uint64_t address,
				     enum rule_question question);

static inline struct intern_slot *rules_slot(struct rules *rules, const struct mapping *mapping,
					     uint64_t address, enum rule_question question)
{
	return intern_find(&rules->places, (address - mapping->bias) * NR_QUESTIONS + question,
			   mapping->module);
}

/* The rule lasts until the next call. */
static inline const struct unwind_rule *rules_get(struct rules *rules,
						  const struct process *process,
						  const struct mapping *mapping, uint64_t address,
						  enum rule_question question)
{
	uint32_t row = rules_slot(rules, mapping, address, question)->row;

	return row ? &rules->distinct.items[row - 1] :
		     rules_make(rules, process, mapping, address, question);
}

#endif

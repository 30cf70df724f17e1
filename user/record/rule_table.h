/* SPDX-License-Identifier: GPL-2.0 */
/* Writes the struct sep_rule_table that a source's walker reads while it samples. */
#ifndef SEP_RECORD_RULE_TABLE_H
#define SEP_RECORD_RULE_TABLE_H

#include "base/idmap.h"
#include "base/wakeups.h"
#include "walk/rules.h"

/* The rules for one page of code. Its rows ascend, from an offset of 0. */
struct rule_page {
	uint32_t calls[SEP_CALL_WORDS];
	unsigned int nr_rows;
	struct rule_row {
		uint32_t offset;
		uint64_t rule;
	} rows[SEP_RULE_PAGE];
};

struct rule_table {
	struct sep_rule_table *shared;	/* NULL if there is no walker */
	struct idmap numbers;		/* of the rules in pages */
	uint32_t used_words;
	unsigned int evictions;
	struct wakeups wakeups;
};

/* Comes before sampling starts. @shared is zeroed, or NULL. */
void rule_table_init(struct rule_table *table, struct sep_rule_table *shared);
void rule_table_free(struct rule_table *table);

static inline bool rule_table_has_page(const struct rule_table *table, uint64_t code)
{
	return sep_rules_value(table->shared, sep_page_key(code));
}

/* Either may push out other entries. A table that is full is emptied. */
void rule_table_set_page(struct rule_table *table, uint64_t code, const struct rule_page *page);
void rule_table_set_address(struct rule_table *table, uint64_t code, enum sep_arrival arrival,
			    uint64_t rule);

/* As wakeups_arm(), for the next miss. */
void rule_table_arm(struct rule_table *table, bool afresh);

#endif

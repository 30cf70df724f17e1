// SPDX-License-Identifier: GPL-2.0
#include "record/rule_table.h"

#include <string.h>

#define store(place, value)	__atomic_store_n(&(place), value, __ATOMIC_RELEASE)

void rule_table_init(struct rule_table *table, struct sep_rule_table *shared)
{
	*table = (struct rule_table){ .shared = shared };
	if (!shared)
		return;
	/* Nobody can then make a file whose code is another's. */
	arc4random_buf(&shared->seed, sizeof(shared->seed));
	store(shared->wake, 1);
}

void rule_table_free(struct rule_table *table)
{
	idmap_free(&table->numbers);
}

/* Empties the walkers' caches, and voids the lookups that are under way. */
static void next_epoch(struct rule_table *table)
{
	__atomic_add_fetch(&table->shared->epoch, 1, __ATOMIC_SEQ_CST);
}

static void empty(struct rule_table *table)
{
	for (size_t i = 0; i < SEP_RULE_ENTRIES; i++)
		store(table->shared->entries[i].key, 0);
	next_epoch(table);
	idmap_free(&table->numbers);
	table->numbers = (struct idmap){};
	table->used_words = 0;
}

static void set_entry(struct rule_table *table, uint64_t key, uint64_t value)
{
	struct sep_rule_entry *entries = table->shared->entries, *entry;
	uint32_t home = SEP_RULE_HASH(key);
	bool replaces;

	for (unsigned int i = 0; i <= SEP_RULE_PROBES; i++) {
		unsigned int probe = i < SEP_RULE_PROBES ? i : table->evictions++ % SEP_RULE_PROBES;

		entry = &entries[(home + probe) % SEP_RULE_ENTRIES];
		if (!entry->key || entry->key == key)
			break;
	}
	replaces = entry->key == key;
	if (!replaces)
		store(entry->key, 0);
	store(entry->value, value);
	store(entry->key, key);
	if (replaces)
		next_epoch(table);
	table->wakeups.changed = true;
}

void rule_table_set_page(struct rule_table *table, uint64_t code, const struct rule_page *page)
{
	uint32_t size = SEP_CALL_WORDS + page->nr_rows, *words;

	if (table->used_words + size > SEP_RULE_WORDS ||
	    table->numbers.keys.count + page->nr_rows > SEP_RULE_NUMBERS)
		empty(table);
	words = &table->shared->words[table->used_words];
	memcpy(words, page->calls, sizeof(page->calls));
	for (unsigned int i = 0; i < page->nr_rows; i++) {
		size_t known = table->numbers.keys.count;
		uint32_t number = idmap_get(&table->numbers, page->rows[i].rule, 0);

		if (number == known)
			table->shared->rules[number] = page->rows[i].rule;
		words[SEP_CALL_WORDS + i] = page->rows[i].offset << 16 | number;
	}
	set_entry(table, sep_page_key(code), pair_of(page->nr_rows, table->used_words));
	table->used_words += size;
}

void rule_table_set_address(struct rule_table *table, uint64_t code, enum sep_arrival arrival,
			    uint64_t rule)
{
	set_entry(table, SEP_RULE_KEY(code, arrival), rule);
}

void rule_table_arm(struct rule_table *table, bool afresh)
{
	if (table->shared)
		wakeups_arm(&table->wakeups, &table->shared->wake, afresh);
}

// SPDX-License-Identifier: GPL-2.0
#include "runtime/script_table.h"

#include "walk/script_table.h"

/* A new frame is then taken for a known one, and waits for the next drain, once in 128 times. */
#define MAX_KNOWN		(SEP_SCRIPT_BITS / 128)

#define store(place, value)	__atomic_store_n(&(place), value, __ATOMIC_RELEASE)

static __u64 *bucket_of(const struct script_table *table, uint64_t key)
{
	return table->shared->keys[SEP_SCRIPT_BUCKET(key)];
}

/* That of @key, or else the first that is free, or else SEP_SCRIPT_WAYS. */
static unsigned int find_way(const __u64 *bucket, uint64_t key)
{
	unsigned int way = 0;

	while (way < SEP_SCRIPT_WAYS && bucket[way] && key - bucket[way] >= SEP_SCRIPT_PROGRAMS)
		way++;
	return way;
}

void *script_table_find(const struct script_table *table, uint64_t key)
{
	const struct sep_script_program *program = sep_script_find(table->shared, key);

	return program ? table->owners[program - table->shared->programs] : NULL;
}

bool script_table_set(struct script_table *table, uint64_t key, void *owner,
		      const struct sep_script_program *program)
{
	struct sep_script_table *shared = table->shared;
	__u64 *bucket = bucket_of(table, key);
	unsigned int way = find_way(bucket, key);
	struct sep_script_program *slot;

	if (way == SEP_SCRIPT_WAYS || (!bucket[way] && shared->count == SEP_SCRIPT_PROGRAMS))
		return false;
	/* Slots are used in turn, so that a walk under way is unlikely to see its own reused. */
	while (!bucket[way] && table->owners[table->next_slot])
		table->next_slot = (table->next_slot + 1) % SEP_SCRIPT_PROGRAMS;
	slot = &shared->programs[bucket[way] ? key - bucket[way] : table->next_slot];
	memcpy(slot->heap_layout, program->heap_layout, sizeof(slot->heap_layout));
	memcpy(slot->stack_layout, program->stack_layout, sizeof(slot->stack_layout));
	store(slot->id, program->id);
	store(slot->heap_runtime, program->heap_runtime);
	store(slot->stack_runtime, program->stack_runtime);
	if (bucket[way])
		return true;
	table->owners[table->next_slot] = owner;
	store(bucket[way], key - table->next_slot);
	store(shared->count, shared->count + 1);
	table->next_slot = (table->next_slot + 1) % SEP_SCRIPT_PROGRAMS;
	return true;
}

void script_table_remove(struct script_table *table, uint64_t key)
{
	__u64 *bucket = bucket_of(table, key);
	unsigned int way = find_way(bucket, key), last = way;

	if (way == SEP_SCRIPT_WAYS || !bucket[way])
		return;
	table->owners[key - bucket[way]] = NULL;
	while (last + 1 < SEP_SCRIPT_WAYS && bucket[last + 1])
		last++;
	store(bucket[way], bucket[last]);
	store(bucket[last], 0);
	store(table->shared->count, table->shared->count - 1);
}

void script_table_watch(struct script_table *table, uint64_t inode)
{
	struct sep_script_table *shared = table->shared;

	shared->files[inode / 64 % ARRAY_SIZE(shared->files)] |= UINT64_C(1) << inode % 64;
}

void script_table_mark(struct script_table *table, const struct sep_scripts *part)
{
	__u64 *known = table->shared->known;

	for (size_t i = 0; i < part->count; i++) {
		const struct sep_script_frame *at = &part->frames[i];
		uint64_t bit = SEP_SCRIPT_BIT(part->salt, at->object, at->check);

		if (at->runtime <= SEP_RUNTIME_GAP || known[bit / 64] >> bit % 64 & 1)
			continue;
		if (++table->nr_known == MAX_KNOWN) {
			memset(known, 0, sizeof(table->shared->known));
			table->nr_known = 0;
		}
		known[bit / 64] |= UINT64_C(1) << bit % 64;
		table->wakeups.changed = true;
	}
}

void script_table_arm(struct script_table *table, bool afresh)
{
	wakeups_arm(&table->wakeups, &table->shared->wake, afresh);
}

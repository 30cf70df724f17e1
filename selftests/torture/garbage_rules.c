// SPDX-License-Identifier: GPL-2.0
#include "garbage_rules.h"

#define CALL_WORDS	(SEP_RULE_PAGE / 32)
#define MAX_ROWS	4
#define USED_RULES	16

static uint32_t last_entry, last_page;

void rules_plan(struct session *session, uint32_t stack_size)
{
	session->request.flags |= SEP_RESERVE_RULES;
	session->request.max_frames = session->request.max_frames ?: 16;
	session->request.stack_size = stack_size;
}

struct sep_rule_table *rules_map(const struct session *session)
{
	const struct sep_reserve *request = &session->request;
	struct sep_rule_table *table =
		mmap(NULL, sizeof(*table), PROT_READ | PROT_WRITE, MAP_SHARED, session->fd,
		     (off_t)request->nr_rings * request->ring_span);

	require(table != MAP_FAILED);
	return table;
}

void rules_unmap(struct sep_rule_table *table)
{
	require(!munmap(table, sizeof(*table)));
}

static int32_t any_offset(uint32_t reach)
{
	int32_t offset = (int32_t)below(one_in(4) ? reach : 64);

	return (one_in(8) ? offset : offset & ~7) * (one_in(8) ? -1 : 1);
}

static uint64_t any_rule(uint32_t reach)
{
	uint32_t kind = one_in(2) ? SEP_RULE_SP : below(SEP_RULE_OUTERMOST + 2);

	return SEP_RULE(kind | (one_in(2) ? below(8) << 8 : 0), any_offset(reach % INT16_MAX),
			any_offset(reach));
}

void rules_invent(struct sep_rule_table *table, uint64_t code, uint32_t reach)
{
	uint64_t key = SEP_RULE_KEY(code & -(uint64_t)SEP_RULE_PAGE, SEP_ARRIVAL_ANY);
	uint32_t count = 1 + below(MAX_ROWS);

	/* Some pages wrap around the end of the words. */
	last_page = one_in(4) ? SEP_RULE_WORDS - below(CALL_WORDS) : below(SEP_RULE_WORDS);
	last_entry = SEP_RULE_HASH(key);
	for (uint32_t i = 0; i < CALL_WORDS + count; i++)
		table->words[(last_page + i) % SEP_RULE_WORDS] =
			i < CALL_WORDS ? UINT32_MAX :
					 below(SEP_RULE_PAGE) << 16 | below(USED_RULES);
	for (int i = 0; i < USED_RULES; i++)
		table->rules[i] = any_rule(reach);
	table->entries[last_entry] =
		(struct sep_rule_entry){ key, (uint64_t)count << 32 | last_page };
	table->epoch++;
	table->wake = one_in(2);
}

void rules_scribble(struct sep_rule_table *table)
{
	uint64_t value = ONE_OF(any(), any(), 0, UINT64_MAX, INT64_MAX, any() >> 32);

	switch (below(16)) {
	case 0:
		table->epoch = value;
		break;
	case 1:
		table->wake = value;
		table->seed = one_in(64) ? value : table->seed;
		break;
	case 2:
		table->entries[last_entry].value = value;
		break;
	case 3 ... 5:
		table->rules[below(USED_RULES)] = one_in(2) ? value : any_rule(INT32_MAX);
		break;
	case 6 ... 8:
		table->words[(last_page + CALL_WORDS + below(MAX_ROWS)) % SEP_RULE_WORDS] =
			(uint32_t)value;
		break;
	default:
		((uint64_t *)table)[below(sizeof(*table) / sizeof(value))] = value;
	}
}

// SPDX-License-Identifier: GPL-2.0
#include "jit/code.h"

#include <sys/param.h>

#define obstack_chunk_alloc	xmalloc
#define obstack_chunk_free	free

#define PAGE_SHIFT	11
#define PAGE_WEIGHT	128
#define STEPS		50000000

struct page {
	uint64_t number;

	ARRAY(const struct jit_code *) pieces;	/* that touch it, oldest first */
};

static hashval_t hash_page(const void *entry)
{
	uint64_t number = *(const uint64_t *)entry;

	return (hashval_t)(number * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static int equal_pages(const void *a, const void *b)
{
	return *(const uint64_t *)a == *(const uint64_t *)b;
}

static void free_page(void *entry)
{
	free(((struct page *)entry)->pieces.items);
	free(entry);
}

void jit_table_init(struct jit_table *table)
{
	*table = (struct jit_table){
		.pages = htab_create(8, hash_page, equal_pages, free_page),
		.steps = STEPS,
		.blind = JIT_NEVER,
		.end = JIT_NEVER,
	};
	obstack_init(&table->memory);
}

void jit_table_free(struct jit_table *table)
{
	htab_delete(table->pages);
	obstack_free(&table->memory, NULL);
}

void jit_table_rest(struct jit_table *table)
{
	table->steps = STEPS;
}

void *jit_table_keep(struct jit_table *table, const void *data, size_t size)
{
	table->weight += size;
	return obstack_copy0(&table->memory, data, (int)size);
}

const char *jit_table_keep_text(struct jit_table *table, const char *text, size_t length)
{
	return jit_table_keep(table, text, MIN(length, JIT_MAX_NAME));
}

bool jit_table_add(struct jit_table *table, const struct jit_code *code)
{
	uint64_t last = code->start + code->size - 1;

	if (table->weight > JIT_MAX_WEIGHT)
		return false;
	if (!code->size || code->size > JIT_MAX_CODE_SIZE || last < code->start)
		return true;
	code = jit_table_keep(table, code, sizeof(*code));
	for (uint64_t number = code->start >> PAGE_SHIFT; number <= last >> PAGE_SHIFT; number++) {
		struct page **slot = (struct page **)htab_find_slot(table->pages, &number, INSERT);

		if (!*slot) {
			*slot = xmemdup(&number, sizeof(number), sizeof(**slot));
			table->weight += PAGE_WEIGHT;
		}
		*array_push(&(*slot)->pieces) = code;
		table->weight += 2 * sizeof(void *);
	}
	table->changes++;
	return true;
}

static const struct page *page_at(const struct jit_table *table, uint64_t address)
{
	uint64_t number = address >> PAGE_SHIFT;

	return htab_find(table->pages, &number);
}

const struct jit_code *jit_table_find(struct jit_table *table, uint64_t start, uint64_t index)
{
	const struct page *page = page_at(table, start);

	for (size_t i = page ? page->pieces.count : 0; i-- && table->steps-- > 0;) {
		const struct jit_code *code = page->pieces.items[i];

		if (code->start == start && code->index == index && code->name)
			return code;
	}
	return NULL;
}

void jit_table_set_blind(struct jit_table *table, uint64_t time)
{
	table->changes += table->blind != time;
	table->blind = time;
}

static bool covers(const struct jit_code *code, uint64_t address)
{
	return address - code->start < code->size;
}

static bool are_alike(const struct jit_code *a, const struct jit_code *b)
{
	return a && a->name && b->name && !a->nr_lines && !b->nr_lines && !strcmp(a->name, b->name);
}

/*
 * The first piece at an address is what ran there, however late it was
 * announced. One that replaces another leaves its window in doubt.
 */
static void follow(const struct jit_table *table, const struct jit_code *code, uint64_t first,
		   uint64_t last, struct jit_verdict *verdict)
{
	bool late = table->late || (verdict->code && first < verdict->code->when.from);
	uint64_t from = verdict->occupied && !late ? code->when.from : code->when.floor;
	uint64_t sure = verdict->occupied ? code->when.sure : code->when.floor;

	if (are_alike(verdict->code, code))
		return;
	if (from > last) {
		verdict->until = from;
		return;
	}
	verdict->occupied = true;
	verdict->code = sure <= first ? code : NULL;
	verdict->since = sure <= first ? sure : from;
	verdict->until = sure <= first ? 0 : sure;
}

static void catch_up(struct jit_table *table, const struct page *page, uint64_t address,
		     uint64_t first, uint64_t last, struct jit_verdict *verdict)
{
	const struct jit_code *const *pieces = page->pieces.items;
	size_t at = page->pieces.count - 1;

	if (table->steps <= 0) {
		*verdict = (struct jit_verdict){ .until = last + 1, .occupied = true };
		return;
	}
	while (at > verdict->seen &&
	       !(covers(pieces[at], address) && pieces[at]->when.sure <= first))
		at--;
	table->steps -= (int64_t)(page->pieces.count - at);
	verdict->occupied |= at > verdict->seen;
	for (; at < page->pieces.count && !verdict->until; at++) {
		if (covers(pieces[at], address))
			follow(table, pieces[at], first, last, verdict);
	}
	verdict->seen = page->pieces.count;
}

const struct jit_code *jit_table_judge(struct jit_table *table, uint64_t address, uint64_t first,
				       uint64_t last, struct jit_verdict *verdict)
{
	const struct page *page = verdict->until ? NULL : page_at(table, address);
	const struct jit_code *code;

	if (page && verdict->seen < page->pieces.count)
		catch_up(table, page, address, first, last, verdict);
	if (last >= table->blind)
		return NULL;
	if (table->blind != JIT_NEVER)
		verdict->until = MIN(verdict->until ?: JIT_NEVER, table->blind);
	code = verdict->code;
	if (!code || !code->name)
		return NULL;
	return (table->replaced ? code->when.sure : code->when.written) > table->end ? NULL : code;
}

const struct jit_line *jit_code_line(const struct jit_code *code, uint64_t address)
{
	size_t low = 0, high = code->nr_lines;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (code->lines[middle].offset <= address - code->start)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &code->lines[low - 1] : NULL;
}

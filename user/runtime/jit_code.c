// SPDX-License-Identifier: GPL-2.0
#include "runtime/jit_code.h"

#include <sys/param.h>

#define obstack_chunk_alloc	xmalloc
#define obstack_chunk_free	free

#define PAGE_SHIFT	11
#define PAGE_OVERHEAD	128

void jit_table_init(struct jit_table *table)
{
	*table = (struct jit_table){
		.steps = JIT_MAX_STEPS,
		.incomplete_from = NEVER,
		.end = NEVER,
	};
	obstack_init(&table->memory);
}

void jit_table_free(struct jit_table *table)
{
	array_for_each(page, &table->pages)
		free(page->items);
	free(table->pages.items);
	idmap_free(&table->page_numbers);
	obstack_free(&table->memory, NULL);
}

void *jit_table_keep(struct jit_table *table, const void *data, size_t size)
{
	table->memory_used += size;
	return obstack_copy0(&table->memory, data, (int)size);
}

const char *jit_table_keep_text(struct jit_table *table, const char *text, size_t length)
{
	return jit_table_keep(table, text, MIN(length, JIT_MAX_NAME));
}

bool jit_table_add(struct jit_table *table, const struct jit_code *code)
{
	uint64_t last = code->start + code->size - 1;

	if (table->memory_used > JIT_MAX_MEMORY)
		return false;
	if (!code->size || code->size > JIT_MAX_CODE_SIZE || last < code->start)
		return true;
	code = jit_table_keep(table, code, sizeof(*code));
	for (uint64_t number = code->start >> PAGE_SHIFT; number <= last >> PAGE_SHIFT; number++) {
		uint32_t index = idmap_get(&table->page_numbers, number, 0);

		if (index == table->pages.count) {
			*array_push(&table->pages) = (struct jit_page){};
			table->memory_used += PAGE_OVERHEAD;
		}
		*array_push(&table->pages.items[index]) = code;
		table->memory_used += 2 * sizeof(void *);
	}
	table->changes++;
	return true;
}

static const struct jit_page *page_at(const struct jit_table *table, uint64_t address)
{
	uint32_t index;

	return idmap_find(&table->page_numbers, address >> PAGE_SHIFT, 0, &index) ?
	       &table->pages.items[index] : NULL;
}

const struct jit_code *jit_table_find(struct jit_table *table, uint64_t start, uint64_t index)
{
	const struct jit_page *page = page_at(table, start);

	for (size_t i = page ? page->count : 0; i-- && table->steps-- > 0;) {
		const struct jit_code *code = page->items[i];

		if (code->start == start && code->index == index && code->name)
			return code;
	}
	return NULL;
}

uint64_t jit_table_replaced(struct jit_table *table, const struct jit_code *code)
{
	uint64_t last = code->start + code->size - 1, time = NEVER;

	for (uint64_t number = code->start >> PAGE_SHIFT; number <= last >> PAGE_SHIFT; number++) {
		const struct jit_page *page = page_at(table, number << PAGE_SHIFT);

		for (size_t i = page ? page->count : 0; i-- && page->items[i] != code;) {
			const struct jit_code *other = page->items[i];
			uint64_t from = table->late ? other->when.floor : other->when.from;

			if (table->steps-- <= 0)
				return 0;
			if (other->start <= last && code->start < other->start + other->size)
				time = MIN(time, from);
		}
	}
	return time;
}

void jit_table_set_incomplete(struct jit_table *table, uint64_t time)
{
	table->changes += table->incomplete_from != time;
	table->incomplete_from = time;
}

static bool covers(const struct jit_code *code, uint64_t address)
{
	return address - code->start < code->size;
}

static bool are_alike(const struct jit_code *a, const struct jit_code *b)
{
	return a && a->name && b->name && !a->nr_lines && !b->nr_lines && !a->dump_offset &&
	       !b->dump_offset && !strcmp(a->name, b->name);
}

/*
 * Applies one more entry that covers the address. The first is taken to be what ran there, however
 * late it was announced. Between the earliest and the latest time at which one may have replaced
 * another, the code is unknown.
 */
static void follow(const struct jit_table *table, const struct jit_code *code, uint64_t first,
		   uint64_t last, struct jit_match *match)
{
	bool late = table->late || (match->code && first < match->code->when.from);
	uint64_t from = match->occupied && !late ? code->when.from : code->when.floor;
	uint64_t sure = match->occupied ? code->when.sure : code->when.floor;

	if (are_alike(match->code, code))
		return;
	if (from > last) {
		match->until = from;
		return;
	}
	match->occupied = true;
	match->code = sure <= first ? code : NULL;
	match->since = sure <= first ? sure : from;
	match->until = sure <= first ? 0 : sure;
}

static void catch_up(struct jit_table *table, const struct jit_page *page, uint64_t address,
		     uint64_t first, uint64_t last, struct jit_match *match)
{
	const struct jit_code *const *entries = page->items;
	size_t at = page->count - 1;

	if (table->steps <= 0) {
		*match = (struct jit_match){ .until = last + 1, .occupied = true };
		return;
	}
	while (at > match->seen &&
	       !(covers(entries[at], address) && entries[at]->when.sure <= first))
		at--;
	table->steps -= (int64_t)(page->count - at);
	match->occupied |= at > match->seen;
	for (; at < page->count && !match->until; at++) {
		if (covers(entries[at], address))
			follow(table, entries[at], first, last, match);
	}
	match->seen = page->count;
}

const struct jit_code *jit_table_resolve(struct jit_table *table, uint64_t address, uint64_t first,
					 uint64_t last, struct jit_match *match)
{
	const struct jit_page *page = match->until ? NULL : page_at(table, address);
	const struct jit_code *code;

	if (page && match->seen < page->count)
		catch_up(table, page, address, first, last, match);
	if (last >= table->incomplete_from)
		return NULL;
	if (table->incomplete_from != NEVER)
		match->until = MIN(match->until ?: NEVER, table->incomplete_from);
	code = match->code;
	if (!code || !code->name)
		return NULL;
	return (table->replaced ? code->when.sure : code->when.written) > table->end ? NULL : code;
}

const struct jit_line *jit_code_line(const struct jit_code *code, uint64_t address)
{
	size_t after = partition_point(i, code->nr_lines,
				       code->lines[i].offset <= address - code->start);

	return after ? &code->lines[after - 1] : NULL;
}

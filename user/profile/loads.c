// SPDX-License-Identifier: GPL-2.0
#include "profile/loads.h"

#include <sys/param.h>

static struct load *add_load(struct loads *loads, const struct load *load)
{
	*array_push(&loads->list) = xmemdup(load, sizeof(*load), sizeof(*load));
	return loads->list.items[loads->list.count - 1];
}

static void free_load(struct load *load)
{
	for (size_t i = 0; i < load->symbols.count; i++)
		free(load->symbols.items[i].name);
	free(load->symbols.items);
	free(load);
}

void loads_init(struct loads *loads, struct tb7_writer *writer)
{
	*loads = (struct loads){ .writer = writer, .lowest = UINT64_MAX };
	loads_poll(loads);
	for (size_t i = 0; i < loads->list.count; i++) {
		loads->list.items[i]->from = 0;
		loads->list.items[i]->first_seen = 0;
	}
	loads->changed = 0;
}

void loads_free(struct loads *loads)
{
	for (size_t i = 0; i < loads->list.count; i++)
		free_load(loads->list.items[i]);
	free(loads->list.items);
	free(loads->modules.list.items);
}

void loads_forget(struct loads *loads, uint64_t time)
{
	size_t kept = 0;

	for (size_t i = 0; i < loads->list.count; i++) {
		struct load *load = loads->list.items[i];

		if (load->until < time && !load->present)
			free_load(load);
		else
			loads->list.items[kept++] = load;
	}
	loads->list.count = kept;
}

/* The index of the first symbol that starts above @address. */
static size_t symbol_above(const struct load *load, uint64_t address)
{
	size_t low = 0, high = load->symbols.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (load->symbols.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct load_symbol *load_symbol_at(const struct load *load, uint64_t address)
{
	size_t at = symbol_above(load, address);
	struct load_symbol *symbol = at ? &load->symbols.items[at - 1] : NULL;

	return symbol && address - symbol->start < symbol->size ? symbol : NULL;
}

void load_add_symbol(struct load *load, const struct symbol *symbol)
{
	size_t at = symbol_above(load, symbol->start);
	struct load_symbol *items;

	if (at && load->symbols.items[at - 1].start == symbol->start) {
		items = &load->symbols.items[at - 1];
		items->written &= symbol->size <= items->size;
		items->size = MAX(items->size, symbol->size);
		return;
	}
	array_push(&load->symbols);
	items = load->symbols.items;
	memmove(items + at + 1, items + at, (load->symbols.count - 1 - at) * sizeof(*items));
	items[at] = (struct load_symbol){ symbol->start, symbol->size,
					  .name = xstrdup(symbol->name) };
}

struct load *loads_add_other(struct loads *loads, const struct symbol *symbol, uint64_t from)
{
	struct load *load = add_load(loads, &(struct load){ .from = from, .until = LOAD_STAYS });

	load_add_symbol(load, symbol);
	return load;
}

struct load *loads_present(const struct loads *loads, const char *name)
{
	for (size_t i = loads->list.count; i--;) {
		if (loads->list.items[i]->present && !strcmp(loads->list.items[i]->name, name))
			return loads->list.items[i];
	}
	return NULL;
}

static void mark_change(struct loads *loads, uint64_t time)
{
	loads->changed = MAX(loads->changed, time);
	loads->changes++;
}

/* The time between two polls, and what happened in it. */
struct interval {
	uint64_t start, end;
	size_t came, went, uevents;
};

static void take_module(struct loads *loads, const struct kernel_module *module, bool check,
			struct interval *interval)
{
	struct load *old = loads_present(loads, module->name), *load = old;
	bool known = old && !old->loading && !check;
	uint64_t identity = known ? old->identity : kernel_module_identity(module->name);
	bool loading = module->state == KERNEL_LOADING, same;

	/* A module is listed a moment before it has its folder in /sys. */
	if (old && old->loading && !old->identity)
		old->identity = identity;
	same = old && old->identity == identity;
	if (!same || old->loading != loading) {
		load = add_load(loads, &(struct load){
			.from = same ? old->from : LOAD_STAYS,
			.until = same ? old->until : LOAD_STAYS,
			.loading = loading, .present = true, .identity = identity,
			.address = module->address,
			.first_seen = same ? old->first_seen : interval->end });
		memcpy(load->name, module->name, sizeof(load->name));
		interval->came += !same;
		interval->uevents += !loading;
	}
	if (same && load != old)
		old->continued = true;
	if (module->state != KERNEL_UNLOADING)
		load->last_seen = loads->polled;
	load->kept = true;
	if (module->address)
		loads->lowest = MIN(loads->lowest, module->address);
}

/*
 * Without records, a change is somewhere in the interval. That does no harm if
 * no address can have had two users in it: if modules only came or only went,
 * and the count of uevents leaves no room for one that did both.
 */
static void date_changes(struct loads *loads, const struct interval *interval, uint64_t uevents)
{
	bool plain = !(interval->came && interval->went) && uevents <= interval->uevents;

	for (size_t i = 0; i < loads->list.count; i++) {
		struct load *load = loads->list.items[i];

		if (load->present && !load->kept) {
			bool reused = !plain || interval->came;

			load->present = false;
			load->until = MIN(load->until,
					  reused && !loads->ask ? interval->start : interval->end);
			mark_change(loads, interval->end);
		} else if (load->present && load->from == LOAD_STAYS) {
			load->from = plain && !loads->ask ? interval->start : interval->end;
			mark_change(loads, interval->end);
		}
		load->kept = false;
	}
}

void loads_poll(struct loads *loads)
{
	struct interval interval = { .start = loads->polled };
	uint64_t uevents = loads->modules.uevents;

	loads->polled = monotonic_ns();
	kernel_read_modules(&loads->modules);
	interval.end = monotonic_ns();
	uevents = loads->modules.uevents - uevents;
	for (size_t i = 0; i < loads->modules.list.count; i++)
		take_module(loads, &loads->modules.list.items[i], uevents, &interval);
	for (size_t i = 0; i < loads->list.count; i++) {
		const struct load *load = loads->list.items[i];

		interval.went += load->present && !load->kept && !load->continued;
	}
	interval.uevents += interval.went;
	date_changes(loads, &interval, uevents);
}

/* The names that it was given were those of later code. */
static void take_back(struct loads *loads, struct load *load)
{
	for (size_t i = 0; i < load->symbols.count; i++) {
		struct load_symbol *symbol = &load->symbols.items[i];

		if (symbol->written)
			tb7_add(loads->writer, TB7_SYMBOLS, &(struct tb7_symbol){
				.module = load->row, .start = symbol->start - KERNEL_BASE });
		symbol->written = false;
	}
	load->row = 0;
}

static void note_module(struct loads *loads, const struct sep_code *code)
{
	uint64_t time = code->head.time;
	bool gone = code->head.flags & SEP_CODE_GONE;

	if (time >= loads->polled)
		loads_poll(loads);
	for (size_t i = 0; i < loads->list.count; i++) {
		struct load *load = loads->list.items[i];

		if (!gone && load->loading && !load->present && load->last_seen < time)
			load->until = MIN(load->until, time);
		if (strcmp(load->name, code->name) != 0)
			continue;
		if (!gone && load->first_seen > time) {
			load->from = MIN(load->from, time);
		} else if (gone && load->last_seen > time) {
			take_back(loads, load);
			if (load->first_seen <= time)
				load->first_seen = load->last_seen;
			load->from = load->first_seen;
		} else if (gone && load->from <= time) {
			load->until = MIN(load->until, time);
		}
	}
}

static bool note_other(struct loads *loads, const struct sep_code *code)
{
	struct symbol whole = { .start = code->start, .size = code->length, .name = code->name };
	bool gone = code->head.flags & SEP_CODE_GONE, old = gone;
	uint64_t time = code->head.time;

	for (size_t i = 0; i < loads->list.count; i++) {
		struct load *load = loads->list.items[i];
		const struct load_symbol *symbol = load->symbols.items;

		if (load->name[0] || load->until <= time ||
		    symbol->start >= code->start + code->length ||
		    code->start >= symbol->start + symbol->size)
			continue;
		old &= load->learnt != 0;
		if (load->learnt > time) {
			take_back(loads, load);
			load->until = 0;
			loads->others_listed = false;
		} else if (symbol->start == code->start || !load->learnt) {
			load->until = time;
		}
	}
	if (!gone)
		loads_add_other(loads, &whole, time);
	loads->lowest = MIN(loads->lowest, code->start);
	return old;
}

bool loads_note(struct loads *loads, const struct sep_code *code)
{
	mark_change(loads, code->head.time);
	if (!(code->head.flags & SEP_CODE_MODULE))
		return code->length && note_other(loads, code);
	note_module(loads, code);
	return false;
}

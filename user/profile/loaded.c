// SPDX-License-Identifier: GPL-2.0
#include "profile/loaded.h"

#include <stdio.h>

#include "symbols/kallsyms.h"

#define MAX_PREFETCHED 2048	/* functions of one module: the kernel searches them all for each */

static struct load *load_at(const struct loads *loads, uint64_t address, uint64_t time)
{
	for (size_t i = loads->list.count; i--;) {
		struct load *load = loads->list.items[i];

		if (load->from <= time && time < load->until && load_symbol_at(load, address))
			return load;
	}
	return NULL;
}

static bool is_module_name(const char *owner)
{
	return owner[0] && strcmp(owner, "bpf") != 0 &&
	       strncmp(owner, "__builtin__", strlen("__builtin__")) != 0;
}

/* It is taken to have been there all along, until a record says otherwise. */
static void learn_other(struct loads *loads, const struct symbol *symbol)
{
	uint64_t now = monotonic_ns();

	if (!load_at(loads, symbol->start, now))
		loads_add_other(loads, symbol, 0)->learnt = now;
}

static bool is_still_there(const struct load *load)
{
	return load && (!load->identity || load->identity == kernel_module_identity(load->name));
}

struct listing {
	struct loads *loads;
	char owner[64];
	struct load *load;	/* of @owner, if it wants names */
};

static void take_listed(void *context, const struct symbol *symbol)
{
	struct listing *listing = context;

	if (!is_module_name(symbol->owner)) {
		if (!listing->loads->others_listed)
			learn_other(listing->loads, symbol);
		return;
	}
	if (strcmp(listing->owner, symbol->owner) != 0) {
		snprintf(listing->owner, sizeof(listing->owner), "%s", symbol->owner);
		listing->load = loads_present(listing->loads, symbol->owner);
		if (listing->load && (listing->load->listed || !is_still_there(listing->load)))
			listing->load = NULL;
	}
	if (listing->load)
		load_add_symbol(listing->load, symbol);
}

static bool lacks_names(const struct loads *loads)
{
	for (size_t i = 0; i < loads->list.count; i++) {
		const struct load *load = loads->list.items[i];

		if (load->present && !load->listed)
			return true;
	}
	return false;
}

static void list_all(struct loads *loads)
{
	kernel_list_symbols(KALLSYMS_PATH, take_listed, &(struct listing){ .loads = loads });
	for (size_t i = 0; i < loads->list.count; i++)
		loads->list.items[i]->listed = true;
	loads->others_listed = true;
	loads->changes++;
}

/* The end of the function at @address, or 0. With @only, it must be that module's. */
static uint64_t ask_for(struct loads *loads, uint64_t address, const struct load *only)
{
	struct sep_symbol answer = { .address = address };
	struct symbol symbol;
	struct load *load;

	if (!loads->ask(loads->context, &answer) || address - answer.start >= answer.size)
		return 0;
	answer.name[sizeof(answer.name) - 1] = '\0';
	answer.module[sizeof(answer.module) - 1] = '\0';
	symbol = (struct symbol){ .start = answer.start, .size = answer.size, .name = answer.name };
	load = loads_present(loads, answer.module);
	if (only && load != only)
		return 0;
	if (!is_module_name(answer.module))
		learn_other(loads, &symbol);
	else if (is_still_there(load))
		load_add_symbol(load, &symbol);
	return answer.start + answer.size;
}

static void ask_for_all(struct loads *loads, struct load *load)
{
	uint64_t address = load->address;

	for (int i = 0; address && i < MAX_PREFETCHED; i++)
		address = ask_for(loads, address, load);
	load->listed = true;
	loads->changes++;
}

void loaded_prefetch(struct loads *loads)
{
	for (size_t i = 0; i < loads->list.count; i++) {
		struct load *load = loads->list.items[i];

		if (!load->present || load->listed || !load->first_seen)
			continue;
		if (loads->ask)
			ask_for_all(loads, load);
		else if (!load->loading)
			list_all(loads);
	}
}

static uint32_t add_row(struct loads *loads, const struct load *load)
{
	char path[sizeof(load->name) + 2], build_id[KERNEL_BUILD_ID_SIZE] = "";
	bool bpf = !strncmp(load->symbols.items[0].name, "bpf_", strlen("bpf_"));

	snprintf(path, sizeof(path), "[%s]", load->name[0] ? load->name : bpf ? "bpf" : "kernel");
	if (load->name[0])
		kernel_build_id(load->name, build_id);
	if (load->name[0] && !is_still_there(load))
		build_id[0] = '\0';
	return tb7_add(loads->writer, TB7_MODULES, &(struct tb7_module){
		.kind = TB7_MODULE_KERNEL_CODE, .base = KERNEL_BASE, .path = path,
		.build_id = build_id });
}

uint32_t loaded_module(struct loads *loads, uint64_t address, uint64_t time)
{
	struct load *load = load_at(loads, address, time);
	struct load_symbol *symbol;

	if (!load && loads->ask)
		ask_for(loads, address, NULL);
	else if (!load && (!loads->others_listed || lacks_names(loads)))
		list_all(loads);
	load = load ?: load_at(loads, address, time);
	if (!load)
		return 0;
	load->row = load->row ?: add_row(loads, load);
	symbol = load_symbol_at(load, address);
	if (!symbol->written)
		tb7_add(loads->writer, TB7_SYMBOLS, &(struct tb7_symbol){
			load->row, symbol->start - KERNEL_BASE, symbol->size, symbol->name,
			.owner = load->name });
	symbol->written = true;
	return load->row;
}

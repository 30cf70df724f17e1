// SPDX-License-Identifier: GPL-2.0
#include "profile/tail_calls.h"

#include <sys/param.h>

#include "symbols/elf.h"
#include "symbols/reopen.h"
#include "symbols/symtab.h"
#include "sys/sandbox.h"
#include "unwind/x86_tail_calls.h"

#define MAX_FILES	64
#define MAX_CALLS	4096
#define GRANT_NS	(10 * NSEC_PER_SEC)

struct search {
	const struct tail_calls *calls;
	const struct tb7_module *module;
	const char *name;
};

static void send_call(void *context, uint64_t target)
{
	struct tail_call call = { .target = target };

	snprintf(call.name, sizeof(call.name), "%s", ((struct search *)context)->name);
	sandbox_send(&call, sizeof(call));
}

/* Runs in the child. */
static void search_file(void *context)
{
	struct search *search = context;
	int fd = module_reopen(search->module, NULL);
	struct unwind_table *table;
	struct symtab exports;
	struct image image;
	GElf_Sym symbol;

	sandbox_confine();
	if (fd < 0 || !image_open(&image, fd))
		return;
	table = unwind_table_open(image.elf);
	if (table && symtab_load(&exports, image.elf, SHT_DYNSYM)) {
		for (int i = 0; (search->name = symtab_get(&exports, i, &symbol)); i++) {
			if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx &&
			    search->calls->is_wanted(search->name))
				x86_each_tail_call(table, fd, symbol.st_value, send_call, search);
		}
	}
	unwind_table_close(table);
	image_close(&image);
}

static int compare_calls(const void *left, const void *right)
{
	const struct tail_call *a = left, *b = right;

	return compare_u64(b->target, a->target);
}

static struct tail_call *read_calls(const struct tail_calls *calls, const struct tb7_module *module)
{
	struct search search = { calls, module, NULL };
	uint64_t reserve = 0;
	struct sandbox sandbox = { search_file, &search, -1, GRANT_NS, .reserve_ns = &reserve };
	size_t count = sandbox_run(&sandbox) ? sandbox.output.count / sizeof(struct tail_call) : 0;
	struct tail_call *list;

	count = MIN(count, MAX_CALLS);
	list = xcalloc(count + 1, sizeof(*list));
	for (size_t i = 0; i < count; i++)
		memcpy(&list[i], sandbox.output.items + i * sizeof(*list), sizeof(*list) - 1);
	array_sort(list, count, sizeof(*list), compare_calls);
	free(sandbox.output.items);
	return list;
}

const struct tail_call *tail_calls_to(struct tail_calls *calls, const struct profile *profile,
				      uint32_t location)
{
	const struct profile_location *where = &profile->locations.items[location];
	const struct tb7_symbol *symbol = profile_symbol_at(profile, where->module, where->offset);
	const struct tb7_module *module = &profile->modules.items[where->module];
	uint32_t number;

	if (!symbol || module->kind != TB7_MODULE_FILE)
		return NULL;
	number = idmap_get_text(&calls->files,
				module->build_id[0] ? module->build_id : module->path);
	if (number == calls->lists.count)
		*array_push(&calls->lists) = number < MAX_FILES ? read_calls(calls, module) :
					     xcalloc(1, sizeof(struct tail_call));
	for (const struct tail_call *call = calls->lists.items[number]; call->target; call++) {
		if (call->target == symbol->start)
			return call;
	}
	return NULL;
}

void tail_calls_free(struct tail_calls *calls)
{
	array_for_each(list, &calls->lists)
		free(*list);
	free(calls->lists.items);
	idmap_free(&calls->files);
}

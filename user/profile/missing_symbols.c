// SPDX-License-Identifier: GPL-2.0
#include "profile/missing_symbols.h"

#include <sys/param.h>

#include "base/idmap.h"
#include "symbols/mapped_path.h"

bool symbolization_was_deferred(const struct profile *profile)
{
	return !profile->has_end || profile->end.flags & TB7_END_UNNAMED;
}

int *symbolization_results(const struct profile *profile)
{
	int *results = xcalloc(profile->modules.count, sizeof(*results));

	for (size_t i = 0; i < profile->modules.count; i++)
		results[i] = SYMBOLIZATION_UNTRIED;
	/* Older files have symbols without a row that gives the result of symbolization. */
	for (size_t i = 0; !symbolization_was_deferred(profile) && i < profile->symbols.count; i++)
		results[profile->symbols.items[i].module] = TB7_SYMBOLS_FOUND;
	/* A later sep may write higher results: take them as the best known. */
	array_for_each(row, &profile->symbolizations)
		results[row->module] = (int)MIN(row->result, TB7_SYMBOLS_WITH_LINES);
	return results;
}

static struct missing_symbols cause(const char *reason, const char *remedy)
{
	return (struct missing_symbols){ .reason = reason, .remedy = remedy };
}

static struct missing_symbols explain(const struct tb7_module *module, int result)
{
	if (!module->size)
		return cause("unidentified",
			     "The file was gone, changed or closed to sep before it could be looked at, so nothing can name it now. Keep the file, or its container, until the collection ends.");
	if (result == TB7_SYMBOLS_MISSING)
		return cause("missing",
			     "The build that ran was not found. Run 'sep -finalize FILE' where it is, or add '-search-dir DIR' for a folder with a copy.");
	if (result == TB7_SYMBOLS_UNREADABLE)
		return cause("unreadable",
			     "It is not sound ELF, or there was too little time, memory or room for a process to read it. Run 'sep -finalize FILE', with '-search-dir DIR' if there is a sound copy.");
	if (module->build_id[0] && binary_is_from_a_package(module->path))
		return cause("stripped",
			     "Install its -dbgsym or -debuginfo package, or set DEBUGINFOD_URLS, and run 'sep -finalize FILE'.");
	if (module->build_id[0])
		return cause("stripped",
			     "Run 'sep -finalize FILE -search-dir DIR' with a folder that has its debug file or an unstripped copy.");
	return cause("stripped",
		     "It has no build ID, so only the debug file that it links to can name it: 'sep -finalize FILE -search-dir DIR'. Else collect again without stripping it.");
}

struct missing_symbols *missing_symbols_list(const struct profile *profile, size_t *count)
{
	int __autofree *results = symbolization_results(profile);

	ARRAY(struct missing_symbols) missing = {};

	for (uint32_t i = 0; i < profile->modules.count; i++) {
		const struct tb7_module *module = &profile->modules.items[i];

		if (module->kind != TB7_MODULE_FILE || results[i] == SYMBOLIZATION_UNTRIED ||
		    results[i] >= TB7_SYMBOLS_FOUND)
			continue;
		*array_push(&missing) = explain(module, results[i]);
		missing.items[missing.count - 1].module = module;
	}
	*count = missing.count;
	return missing.items;
}

static int compare_samples(const void *left, const void *right)
{
	const struct missing_symbols *a = left, *b = right;

	return compare_u64(b->samples, a->samples) ?: strcmp(a->module->path, b->module->path);
}

struct missing_symbols *missing_symbols_by_path(const struct profile *profile,
						const uint64_t *samples, size_t *count)
{
	size_t nr_modules;
	struct missing_symbols *list = missing_symbols_list(profile, &nr_modules);
	struct idmap __cleanup(idmap_free) paths = {};

	*count = 0;
	for (size_t i = 0; i < nr_modules; i++) {
		uint64_t own = samples[list[i].module - profile->modules.items];
		uint32_t number;

		if (!own)
			continue;
		number = idmap_get_text(&paths, list[i].module->path);
		if (number == *count)
			list[(*count)++] = list[i];
		list[number].samples += own;
	}
	array_sort(list, *count, sizeof(*list), compare_samples);
	return list;
}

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

static struct missing_symbols explain_file(const struct tb7_module *module, int result)
{
	if (result == TB7_SYMBOLS_WITH_LINES)
		return cause("partial",
			     "Its symbols do not cover these addresses. Build it with all its symbols, those of assembly code too, and collect again.");
	if (result == TB7_SYMBOLS_FOUND)
		return cause("partial",
			     "Its symbols do not cover these addresses. Run 'sep -finalize FILE -search-dir DIR' with a folder that has its debug file.");
	if (!module->size && !module->build_id[0])
		return cause("unidentified",
			     "The file was gone, changed or closed to sep before it could be looked at, so nothing can name it now. Keep the file, or its container, until the collection ends.");
	if (result == SYMBOLIZATION_UNTRIED)
		return cause("untried", "Its names were never looked up. Run 'sep -finalize FILE'.");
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

static struct missing_symbols explain_kernel(const struct profile *profile)
{
	if (profile_is_imported(profile))
		return cause(profile->kernel_unnamed ? "hidden" : "unlisted",
			     "No list of symbols was found that is known to be of this code. Read perf's file as root under the kernel that it recorded, or record with --kcore.");
	if (profile->kernel_unnamed)
		return cause("hidden",
			     "The kernel's symbols could not be read. That takes the driver, or the right to see the addresses in /proc/kallsyms, in the boot that was sampled.");
	return cause("unlisted",
		     "The kernel had no symbol for these addresses when sep asked: it generated the code, or had unloaded it.");
}

static struct missing_symbols explain_vdso(int result)
{
	if (result < TB7_SYMBOLS_STRIPPED)
		return cause("missing",
			     "The vdso of the kernel that ran could not be read. Run 'sep -finalize FILE' under that kernel.");
	return cause("stripped",
		     "The kernel strips its vdso. Install the kernel's debug package, and run 'sep -finalize FILE'.");
}

static bool is_own_memory(const char *path)
{
	return !strncmp(path, "[anon", strlen("[anon")) || !strcmp(path, "[heap]") ||
	       !strcmp(path, "[stack]");
}

/* What was in no file, or in none that could be opened. */
static struct missing_symbols explain_memory(const struct tb7_module *module)
{
	if (module->path[0] == '/')
		return cause("generated",
			     "No perf map or jitdump describes this code. If it is a library that was loaded from memory, it was gone or closed to sep: collect as root.");
	if (!strcmp(module->path, "[path too long]"))
		return cause("unidentified",
			     "The file's path is too long for the kernel to report. Run it from a shorter one.");
	if (module->kind == TB7_MODULE_JIT || is_own_memory(module->path))
		return cause("generated",
			     "The program made or copied this code itself, and no perf map or jitdump describes it. If it has a runtime that can write one, turn that on.");
	return cause("unlisted", "The kernel supplies this code, and has no symbols for it.");
}

static struct missing_symbols explain(const struct profile *profile,
				      const struct tb7_module *module, int result)
{
	switch (module->kind) {
	case TB7_MODULE_FILE:
		if (profile_is_imported(profile) && !module->size && !module->build_id[0])
			return cause("unidentified",
				     "perf recorded no build ID for it that can be trusted, and the very file is gone or has changed. Record with --buildid-mmap.");
		return explain_file(module, result);
	case TB7_MODULE_KERNEL:
	case TB7_MODULE_KERNEL_CODE:
		return explain_kernel(profile);
	case TB7_MODULE_VDSO:
		return explain_vdso(result);
	case TB7_MODULE_MEMORY:
	case TB7_MODULE_JIT:
		return explain_memory(module);
	case TB7_MODULE_SCRIPT:
		return cause("unread",
			     "sep could not read these functions' names from the process: it had exited, or had freed or moved their code, by the time that sep looked.");
	default:
		return cause("unmapped",
			     "No mapping was known at these addresses: its record was lost or never made, or the process was in an exec or an exit. If records were lost, raise -buffer-size.");
	}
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
		*array_push(&missing) = explain_file(module, results[i]);
		missing.items[missing.count - 1].module = module;
	}
	*count = missing.count;
	return missing.items;
}

static int compare_samples(const void *left, const void *right)
{
	const struct missing_symbols *a = left, *b = right;

	return compare_u64(b->samples, a->samples) ?: strcmp(a->module->path, b->module->path) ?:
	       strcmp(a->reason, b->reason);
}

struct missing_symbols *missing_symbols_by_path(const struct profile *profile,
						const uint64_t *samples, size_t *count)
{
	int __autofree *results = symbolization_results(profile);
	struct idmap __cleanup(idmap_free) texts = {}, rows = {};

	ARRAY(struct missing_symbols) list = {};

	for (size_t i = 0; i < profile->modules.count; i++) {
		const struct tb7_module *module = &profile->modules.items[i];
		struct missing_symbols row;
		uint32_t number;

		if (!samples[i])
			continue;
		row = explain(profile, module, results[i]);
		row.module = module;
		number = idmap_get_text(&texts, module->path);
		number = idmap_get(&rows, number, idmap_get_text(&texts, row.reason));
		if (number >= list.count)
			*array_push(&list) = row;
		list.items[number].samples += samples[i];
	}
	array_sort(list.items, list.count, sizeof(*list.items), compare_samples);
	*count = list.count;
	return list.items;
}

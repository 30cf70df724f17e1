// SPDX-License-Identifier: GPL-2.0
#include "import/kernel.h"

#include <stdio.h>

#include "machine/kernel_code.h"
#include "symbols/kallsyms.h"
#include "symbols/perf_cache.h"
#include "sys/host.h"

#define MAX_MODULES 4096

/* "[e1000e]", or ".../nvme-core.ko.xz" for nvme_core. To be freed. */
static char *module_name(const char *path)
{
	const char *start = path[0] == '[' ? path + 1 : basename(path);
	char *name = xstrndup(start, strcspn(start, ".]"));

	for (char *at = name; (at = strchr(at, '-'));)
		*at = '_';
	return name;
}

void perfdata_kernel_note(struct perfdata_kernel *kernel, const struct perfdata_mmap *map)
{
	const char *path = map->file.path;
	struct perfdata_kmodule *module;

	if (!strncmp(path, PERFDATA_KERNEL_NAME, strlen(PERFDATA_KERNEL_NAME))) {
		free(kernel->anchor);
		kernel->anchor = xstrdup(path + strlen(PERFDATA_KERNEL_NAME));
		kernel->anchor_address = map->offset;
		kernel->end = map->start + map->length;
		build_id_format(kernel->build_id, map->build_id);
	} else if ((path[0] == '/' || path[0] == '[') && kernel->modules.count < MAX_MODULES) {
		module = array_push(&kernel->modules);
		*module = (struct perfdata_kmodule){ map->start, map->length, xstrdup(path),
						     .name = module_name(path) };
		build_id_format(module->build_id, map->build_id);
	}
}

static int compare_modules(const void *left, const void *right)
{
	const struct perfdata_kmodule *a = left, *b = right;

	return compare_u64(a->start, b->start);
}

static void take_id(char build_id[BUILD_ID_SIZE], struct perfdata_binaries *binaries,
		    const char *path)
{
	if (!build_id[0])
		snprintf(build_id, BUILD_ID_SIZE, "%s", perfdata_binaries_id(binaries, path));
}

/* Reads as far as the anchor, which is the first symbol or so. */
static uint64_t anchor_in(const struct perfdata_kernel *kernel, const char *path)
{
	return kernel->anchor_address ? kallsyms_address_of(path, kernel->anchor) : 0;
}

/* Without KASLR every kernel has one start. perf takes the end from one of these. */
static bool has_running_end(const struct perfdata_kernel *kernel)
{
	return kernel->end && (kernel->end == kallsyms_address_of(KALLSYMS_PATH, "_etext") ||
			       kernel->end == kallsyms_address_of(KALLSYMS_PATH, "_edata"));
}

void perfdata_kernel_identify(struct perfdata_kernel *kernel, const struct perfdata_header *header,
			      struct perfdata_binaries *binaries)
{
	const char *release = header->texts[FEATURE_KERNEL];
	char running[BUILD_ID_SIZE];

	array_sort(kernel->modules.items, kernel->modules.count, sizeof(struct perfdata_kmodule),
		   compare_modules);
	take_id(kernel->build_id, binaries, PERFDATA_KERNEL_NAME);
	array_for_each(module, &kernel->modules)
		take_id(module->build_id, binaries, module->path);
	kernel->may_be_this_boot =
		!binaries->is_foreign && (!release || !strcmp(release, host_kernel_release())) &&
		binaries->dating.written > clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
	kernel_build_id(NULL, running);
	/* A pipe has no IDs, nor has the file of a writer that was killed. */
	if (kernel->build_id[0])
		kernel->is_running = !strcmp(kernel->build_id, running);
	else if (kernel->anchor_address)
		kernel->is_running = kernel->may_be_this_boot &&
				     anchor_in(kernel, KALLSYMS_PATH) == kernel->anchor_address &&
				     (release || has_running_end(kernel));
	else
		kernel->is_running = kernel->may_be_this_boot && release;
}

uint32_t perfdata_kernel_module(struct perfdata_kernel *kernel, struct tb7_writer *writer,
				uint64_t address)
{
	size_t after = partition_point(i, kernel->modules.count,
				       kernel->modules.items[i].start <= address);
	struct perfdata_kmodule *module = after ? &kernel->modules.items[after - 1] : NULL;
	char __autofree *path = NULL;

	if (!module || address - module->start >= module->length)
		return 0;
	if (!module->row) {
		path = xasprintf("[%s]", module->name);
		module->row = tb7_add(writer, TB7_MODULES, &(struct tb7_module){
			TB7_MODULE_KERNEL_CODE, KERNEL_BASE, path, .build_id = module->build_id });
	}
	return module->row;
}

struct naming {
	struct symbol_rows *rows;
	struct kallsyms *list;
	const char *owner;
	uint64_t base;		/* in the list, of the offsets in the module's row */
	bool named;
};

static void take_symbol(void *context, uint64_t address, const struct symbol *symbol)
{
	struct naming *naming = context;
	struct symbol moved = *symbol;

	if (strcmp(symbol->owner, naming->owner) != 0)
		return;
	moved.start -= naming->base;
	symbol_rows_symbol(naming->rows, address - naming->base, &moved);
	naming->named = true;
}

/* @shift is how much higher the code lies in the list than it did in the recording. */
static void name_row(struct naming naming, uint32_t row, uint64_t shift)
{
	__autofree ARRAY(uint64_t) addresses = {};
	struct symbol_query query = { .found = take_symbol, .context = &naming };

	naming.base = KERNEL_BASE + shift;
	array_for_each(location, &naming.rows->profile->locations) {
		if (location->module == row && naming.base + location->offset >= naming.base)
			*array_push(&addresses) = naming.base + location->offset;
	}
	query.count = addresses_sort(addresses.items, addresses.count);
	query.addresses = addresses.items;
	naming.rows->row.module = row;
	kallsyms_search(naming.list, &query);
	symbol_rows_end(naming.rows, naming.named ? TB7_SYMBOLS_FOUND : TB7_SYMBOLS_MISSING);
}

/* Where this build of @module is now, or 0. Without an ID it must not have moved. */
static uint64_t loaded_address(const struct perfdata_kmodule *module,
			       const struct kernel_modules *loaded, bool is_this_boot)
{
	char build_id[BUILD_ID_SIZE];

	array_for_each(other, &loaded->list) {
		if (strcmp(other->name, module->name) != 0)
			continue;
		kernel_build_id(other->name, build_id);
		if (module->build_id[0] ? !strcmp(module->build_id, build_id) :
					  is_this_boot && other->address == module->start)
			return other->address;
	}
	return 0;
}

/* A cached list is from whenever perf first saw the kernel, and may have other modules. */
static void name_modules(const struct perfdata_kernel *kernel, struct naming naming,
			 const char *path, uint64_t shift)
{
	struct kernel_modules loaded = {};

	if (!strcmp(path, KALLSYMS_PATH))
		kernel_read_modules(&loaded);
	array_for_each(module, &kernel->modules) {
		uint64_t address = module->start;

		if (!module->row)
			continue;
		if (!kernel->own_list || strcmp(path, kernel->own_list) != 0)
			address = loaded_address(module, &loaded,
						 kernel->may_be_this_boot && !shift);
		naming.owner = module->name;
		if (address)
			name_row(naming, module->row, address - module->start);
	}
	free(loaded.list.items);
}

static bool has_sampled_modules(const struct perfdata_kernel *kernel)
{
	array_for_each(module, &kernel->modules) {
		if (module->row)
			return true;
	}
	return false;
}

static bool name_from(const struct perfdata_kernel *kernel, struct symbol_rows *rows, uint32_t row,
		      const char *path)
{
	uint64_t anchor = path ? anchor_in(kernel, path) : 0;
	struct naming naming = { rows, .owner = "" };

	if (!anchor)
		return false;
	naming.list = kallsyms_load(path, has_sampled_modules(kernel) ? UINT64_MAX : 0, false);
	name_row(naming, row, anchor - kernel->anchor_address);
	name_modules(kernel, naming, path, anchor - kernel->anchor_address);
	kallsyms_free(naming.list);
	return true;
}

static bool name_from_cache(const struct perfdata_kernel *kernel, struct symbol_rows *rows,
			    uint32_t row, const char *cache)
{
	char __autofree *path = perf_cache_path(cache, kernel->build_id, "kallsyms");

	return name_from(kernel, rows, row, path);
}

void perfdata_kernel_symbolize(const struct perfdata_kernel *kernel, struct symbol_rows *rows,
			       const char *const *search_dirs)
{
	const struct profile *profile = rows->profile;
	bool is_sampled = false;
	uint32_t row = 0;

	array_for_each(location, &profile->locations)
		is_sampled |= module_in_kernel(&profile->modules.items[location->module]);
	if (!is_sampled)
		return;
	while (profile->modules.items[row].kind != TB7_MODULE_KERNEL)
		row++;
	/* The kernel is slow to print its list, which is needed only for modules. */
	if (name_from(kernel, rows, row, kernel->own_list) ||
	    (!has_sampled_modules(kernel) && name_from_cache(kernel, rows, row, NULL)) ||
	    (kernel->is_running && name_from(kernel, rows, row, KALLSYMS_PATH)))
		return;
	for (const char *const *dir = search_dirs; dir && *dir; dir++) {
		if (name_from_cache(kernel, rows, row, *dir))
			return;
	}
	name_from_cache(kernel, rows, row, NULL);
}

void perfdata_kernel_free(struct perfdata_kernel *kernel)
{
	array_for_each(module, &kernel->modules) {
		free(module->path);
		free(module->name);
	}
	free(kernel->modules.items);
	free(kernel->anchor);
	free(kernel->own_list);
}

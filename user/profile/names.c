// SPDX-License-Identifier: GPL-2.0
#include "profile/names.h"

#include <unistd.h>

#include "profile/host.h"
#include "symbols/binary.h"
#include "symbols/image.h"
#include "symbols/kallsyms.h"

/* The naming of one module. Its query's addresses are its offsets plus its base. */
struct naming {
	const struct namer *namer;
	struct profile *profile;
	struct tb7_writer *writer;
	const struct tb7_module *module;
	struct symbol_query query;
	struct tb7_symbol row;		/* being extended over the addresses that it names */
	uint64_t symbol_start;		/* of the symbol that @row comes from */
	uint64_t last_address;
	char *name, *owner;
};

static void end_row(struct naming *naming)
{
	if (!naming->name)
		return;
	naming->row.name = naming->name;
	naming->row.owner = naming->owner;
	if (naming->writer)
		tb7_add(naming->writer, TB7_SYMBOLS, &naming->row);
	else
		profile_add(naming->profile, TB7_SYMBOLS, &naming->row);
	free(naming->name);
	free(naming->owner);
}

/* A reader takes the last row that starts at or below an offset, so rows must not nest. */
static void found(void *context, uint64_t address, const struct symbol *symbol)
{
	struct naming *naming = context;
	uint64_t base = naming->module->base;

	if (naming->namer->late && symbol->owner[0])
		return;
	if (!naming->name || symbol->start != naming->symbol_start ||
	    strcmp(symbol->name, naming->name) != 0) {
		bool resumed = naming->name && symbol->start <= naming->last_address;

		end_row(naming);
		naming->row.start = (resumed ? address : symbol->start) - base;
		naming->symbol_start = symbol->start;
		naming->name = xstrdup(symbol->name);
		naming->owner = xstrdup(symbol->owner);
	}
	naming->row.size = symbol->start + symbol->size - base - naming->row.start;
	naming->last_address = address;
}

static void ask_driver(struct naming *naming)
{
	const struct namer *namer = naming->namer;
	struct sep_symbol answer = {};

	for (size_t i = 0; i < naming->query.count; i++) {
		uint64_t address = naming->query.addresses[i];

		if (address - answer.start >= answer.size) {
			answer = (struct sep_symbol){ .address = address };
			if (!namer->kernel_symbol(namer->context, &answer))
				answer.size = 0;
			answer.name[sizeof(answer.name) - 1] = '\0';
			answer.module[sizeof(answer.module) - 1] = '\0';
		}
		if (address - answer.start < answer.size)
			found(naming, address, &(struct symbol){
				answer.start, answer.size, answer.name, answer.module });
	}
}

static bool is_same_boot(const struct profile *profile)
{
	struct host host;

	host_describe(&host);
	return host.boot_id[0] && !strcmp(host.boot_id, profile->run.boot_id);
}

/* False if @fd is not the module's file as it was. */
static bool name_from_file(struct naming *naming, int fd)
{
	const struct tb7_module *module = naming->module;
	struct binary_stamp stamp = binary_stamp(fd);
	struct image image;
	bool untouched, same;

	if (fd < 0 || !image_open(&image, fd))
		return false;
	untouched = stamp.inode == module->inode && stamp.size == module->size &&
		    stamp.mtime == module->mtime;
	same = !strcmp(image.build_id, module->build_id) && (module->build_id[0] || untouched);
	if (same)
		image_find_symbols(&image, &naming->query);
	image_close(&image);
	return same;
}

static void name_file(struct naming *naming)
{
	const struct namer *namer = naming->namer;
	int fd = namer->held_file ? namer->held_file(namer->context, naming->row.module) : -1;

	if (!naming->module->size || name_from_file(naming, fd))
		return;
	fd = binary_open(naming->module->path);
	if (fd >= 0) {
		name_from_file(naming, fd);
		close(fd);
	}
}

static void name_vdso(struct naming *naming)
{
	struct image image;

	if (!image_open_vdso(&image))
		return;
	if (!strcmp(image.build_id, naming->module->build_id) &&
	    (image.build_id[0] || !naming->namer->late))
		image_find_symbols(&image, &naming->query);
	image_close(&image);
}

static int compare_addresses(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

static size_t sort_unique(uint64_t *addresses, size_t count)
{
	size_t kept = 1;

	qsort(addresses, count, sizeof(*addresses), compare_addresses);
	for (size_t i = 1; i < count; i++) {
		if (addresses[i] != addresses[kept - 1])
			addresses[kept++] = addresses[i];
	}
	return kept;
}

static void name_module(struct profile *profile, struct tb7_writer *writer,
			const struct namer *namer, size_t module, uint64_t *addresses, size_t count)
{
	struct naming naming = {
		.namer = namer,
		.profile = profile,
		.writer = writer,
		.module = &profile->modules.items[module],
		.query = { addresses, sort_unique(addresses, count), found, &naming },
		.row.module = module,
	};

	if (naming.module->kind == TB7_MODULE_FILE)
		name_file(&naming);
	else if (naming.module->kind == TB7_MODULE_VDSO)
		name_vdso(&naming);
	else if (naming.module->kind == TB7_MODULE_KERNEL && namer->kernel_symbol)
		ask_driver(&naming);
	else if (naming.module->kind == TB7_MODULE_KERNEL &&
		 (!namer->late || is_same_boot(profile)))
		kallsyms_search(KALLSYMS_PATH, &naming.query);
	end_row(&naming);
}

static void names_find(struct profile *profile, struct tb7_writer *writer, const struct namer *namer)
{
	struct {
		ARRAY(uint64_t) addresses;
		bool named;
	} *modules = xcalloc(profile->modules.count, sizeof(*modules));

	for (size_t i = 0; i < profile->symbols.count; i++)
		modules[profile->symbols.items[i].module].named = true;
	for (size_t i = 1; i < profile->locations.count; i++) {
		const struct profile_location *location = &profile->locations.items[i];

		if (!modules[location->module].named)
			*array_push(&modules[location->module].addresses) =
				profile->modules.items[location->module].base + location->offset;
	}
	for (size_t i = 0; i < profile->modules.count; i++) {
		if (modules[i].addresses.count)
			name_module(profile, writer, namer, i, modules[i].addresses.items,
				    modules[i].addresses.count);
		free(modules[i].addresses.items);
	}
	free(modules);
}

int names_append(int fd, struct tb7_writer *writer, const struct namer *namer, struct error *err)
{
	struct profile *profile = profile_load(fd, "the result file", err);

	if (!profile)
		return -1;
	names_find(profile, writer, namer);
	profile_free(profile);
	return 0;
}

void names_complete(struct profile *profile, const char *const *search_dirs)
{
	if (!profile->has_end || profile->end.flags & TB7_END_UNNAMED)
		names_find(profile, NULL,
			   &(struct namer){ .late = true, .search_dirs = search_dirs });
}

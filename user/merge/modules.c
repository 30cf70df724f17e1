// SPDX-License-Identifier: GPL-2.0
/*
 * Copies the modules and symbols of a merge's inputs. Files of one program share its rows, but only
 * where each location then keeps the symbol that it has in its own file.
 */
#include <sys/param.h>

#include "merge/content.h"
#include "merge/internal.h"
#include "merge/outline.h"
#include "profile/missing_symbols.h"

#define MAX_TRIES		4		/* rows of the output for one of an input */
#define MAX_OUTLINE		(1U << 18)	/* joining takes time by its length */
#define MAX_SCRIPT_SYMBOL	(UINT64_C(1) << 32)
/* A kernel module that has moved takes a mapping for each process, so there must be few. */
#define FEW_PROCESSES		16

/* A module of the output that later inputs may share. */
struct shared_module {
	uint32_t row;
	struct shared_module *older;	/* of the same file, but with other symbols */
	struct outline outline;
	const char *boot_id;		/* whose addresses it has */
	uint64_t script_end;		/* the offset for a script's next function */
};

struct merge_modules {
	struct idmap files;

	ARRAY(struct shared_module *) newest;	/* by the number in @files */

	/* By module and name, of the kernel's functions, or by module and content, of scripts'. */
	struct idmap symbols;

	ARRAY(uint64_t) starts;
};

/* One module of an input. */
struct own_module {
	uint32_t row;
	const struct tb7_module *module;
	const struct tb7_symbol *symbols;
	size_t nr_symbols;
	int result;
	bool is_mapped;
	bool is_renumbered;	/* a script whose functions get new offsets */
	struct outline outline;
	uint64_t low, high;	/* of its locations */
	uint64_t slide;		/* to add to its offsets */
};

#define for_each_symbol(symbol, own) \
	for (const struct tb7_symbol *symbol = (own)->symbols; \
	     (symbol) && (symbol) < (own)->symbols + (own)->nr_symbols; (symbol)++)

struct sharing {
	struct merge *merge;
	struct merge_source *source;
	struct own_module *own;
	uint64_t *starts;		/* by symbol: where it is in the output */
	const struct tb7_symbol **at;	/* by location: its symbol, or NULL */
	struct idmap files;		/* those that this input has had */

	ARRAY(uint32_t) nr_rows;	/* by the number in @files */
};

static void describe_modules(struct sharing *sharing)
{
	const struct profile *profile = sharing->source->profile;
	int __autofree *results = symbolization_results(profile);

	for (uint32_t i = 0; i < profile->modules.count; i++)
		sharing->own[i] = (struct own_module){
			i, &profile->modules.items[i], .result = results[i], .low = UINT64_MAX };
	array_for_each(mapping, &profile->mappings)
		sharing->own[mapping->module].is_mapped = true;
	array_for_each(symbol, &profile->symbols) {
		struct own_module *own = &sharing->own[symbol->module];

		own->symbols = own->symbols ?: symbol;
		own->nr_symbols++;
		outline_add_symbol(&own->outline, symbol);
	}
	for (size_t i = 1; i < profile->locations.count; i++) {
		const struct profile_location *location = &profile->locations.items[i];
		struct own_module *own = &sharing->own[location->module];

		sharing->at[i] = profile_symbol_at(profile, location->module, location->offset);
		own->low = MIN(own->low, location->offset);
		own->high = MAX(own->high, location->offset);
		if (sharing->at[i])
			outline_reach(&own->outline, (size_t)(sharing->at[i] - own->symbols),
				      location->offset);
		else if (own->nr_symbols)
			outline_add_unnamed(&own->outline, location->offset);
	}
}

static uint32_t add_module(struct sharing *sharing, const struct own_module *own)
{
	uint32_t row = tb7_add(sharing->merge->writer, TB7_MODULES, own->module);

	if (own->result != SYMBOLIZATION_UNTRIED)
		tb7_add(sharing->merge->writer, TB7_SYMBOLIZATIONS,
			&(struct tb7_symbolization){ row, (uint64_t)own->result });
	return row;
}

static void add_symbol(struct sharing *sharing, const struct tb7_symbol *symbol, uint32_t module,
		       uint64_t start)
{
	struct tb7_symbol copy = *symbol;

	copy.module = module;
	copy.start = start;
	tb7_add(sharing->merge->writer, TB7_SYMBOLS, &copy);
}

/* The list of the output's rows for the file of @own, which may be another host's copy of it. */
static struct shared_module **rows_for(struct sharing *sharing, const struct own_module *own)
{
	struct merge_modules *modules = sharing->merge->modules;
	uint64_t more = pair_of((uint32_t)own->result, !own->nr_symbols);
	struct tb7_module file = *own->module;
	uint32_t number;

	file.inode = 0;
	file.mtime = file.build_id[0] ? 0 : file.mtime;
	/* A process that maps a file at two addresses needs two rows. */
	if (content_add(&sharing->files, content_of_row(TB7_MODULES, &file, 0), &number))
		*array_push(&sharing->nr_rows) = 0;
	if (own->is_mapped)
		more += 2 * (uint64_t)sharing->nr_rows.items[number]++;
	if (content_add(&modules->files, content_of_row(TB7_MODULES, &file, more), &number))
		*array_push(&modules->newest) = NULL;
	return &modules->newest.items[number];
}

static struct shared_module *add_shared(struct sharing *sharing, const struct own_module *own,
					struct shared_module **newest)
{
	struct shared_module *shared = xcalloc(1, sizeof(*shared));

	*shared = (struct shared_module){
		add_module(sharing, own), *newest,
		.boot_id = sharing->source->input->run.boot_id, .script_end = 1,
	};
	*newest = shared;
	return shared;
}

/* An offset in a script is only a number, which each file chooses. 0 is left without a name. */
static uint32_t share_script(struct sharing *sharing, const struct own_module *own)
{
	struct shared_module **newest = rows_for(sharing, own);
	struct shared_module *shared = *newest ?: add_shared(sharing, own, newest);
	struct merge_modules *modules = sharing->merge->modules;

	for_each_symbol(at, own) {
		struct tb7_symbol content = *at;
		uint32_t number;

		content.module = shared->row;
		content.start = 0;
		if (content_add(&modules->symbols, content_of_row(TB7_SYMBOLS, &content, 0),
				&number)) {
			*array_push(&modules->starts) = shared->script_end;
			add_symbol(sharing, at, shared->row, shared->script_end);
			shared->script_end += at->size + 1;
		}
		sharing->starts[at - sharing->source->profile->symbols.items] =
			modules->starts.items[number];
	}
	return shared->row;
}

static bool is_landmark(const struct tb7_symbol *symbol)
{
	return symbol->name[0] && symbol->size && !symbol->flags;
}

/* The kernel is at another address in each boot. The functions that both have tell how far. */
static bool find_slide(const struct sharing *sharing, const struct shared_module *shared,
		       struct own_module *own)
{
	const struct merge_modules *modules = sharing->merge->modules;
	const struct profile *profile = sharing->source->profile;
	bool found = false;
	uint32_t number;

	own->slide = 0;
	if (!module_in_kernel(own->module) || !own->nr_symbols)
		return true;
	for_each_symbol(at, own) {
		if (!is_landmark(at) ||
		    !idmap_find(&modules->symbols, shared->row, content_of_text(at->name), &number))
			continue;
		if (found && own->slide != modules->starts.items[number] - at->start)
			return false;
		own->slide = modules->starts.items[number] - at->start;
		found = true;
	}
	if (!found)
		return !strcmp(shared->boot_id, profile->run.boot_id);
	return !own->slide || (!own->is_mapped && (own->module->kind == TB7_MODULE_KERNEL ||
						   profile->processes.count <= FEW_PROCESSES));
}

static void add_new_symbols(struct sharing *sharing, const struct own_module *own, uint32_t row)
{
	struct merge_modules *modules = sharing->merge->modules;

	array_for_each(mark, &own->outline) {
		const struct tb7_symbol *symbol = mark->is_new ? &own->symbols[mark->symbol] : NULL;
		uint32_t number;

		if (!symbol)
			continue;
		add_symbol(sharing, symbol, row, symbol->start + own->slide);
		if (module_in_kernel(own->module) && is_landmark(symbol) &&
		    content_add(&modules->symbols,
				(struct idmap_key){ row, content_of_text(symbol->name) }, &number))
			*array_push(&modules->starts) = symbol->start + own->slide;
	}
}

/* A mapping takes the slide back, so that each process keeps the addresses that it had. */
static void map_slid(struct sharing *sharing, const struct own_module *own, uint32_t row)
{
	const struct merge_source *source = sharing->source;

	for (size_t i = 1; own->low <= own->high && i < source->profile->processes.count; i++)
		tb7_add(sharing->merge->writer, TB7_MAPPINGS, &(struct tb7_mapping){
			renumber(&source->numbers, TB7_PROCESSES, i), row,
			own->module->base + own->low, own->high - own->low + 1,
			own->low + own->slide });
}

static uint32_t share_binary(struct sharing *sharing, struct own_module *own)
{
	struct shared_module **newest = rows_for(sharing, own), *shared = *newest;

	outline_sort(&own->outline);
	for (int tries = 1; shared; shared = tries++ < MAX_TRIES ? shared->older : NULL)
		if (shared->outline.count < MAX_OUTLINE && find_slide(sharing, shared, own) &&
		    outline_join(&shared->outline, &own->outline, own->slide))
			break;
	if (!shared) {
		shared = add_shared(sharing, own, newest);
		own->slide = 0;
		outline_join(&shared->outline, &own->outline, 0);
	}
	add_new_symbols(sharing, own, shared->row);
	if (own->slide)
		map_slid(sharing, own, shared->row);
	return shared->row;
}

/* Generated code is its process's own. */
static bool can_share(const struct own_module *own)
{
	bool is_script = own->module->kind == TB7_MODULE_SCRIPT;

	for (size_t i = 0; is_script && i < own->nr_symbols; i++)
		if (own->symbols[i].size > MAX_SCRIPT_SYMBOL)
			return false;
	return own->row && own->module->kind != TB7_MODULE_JIT;
}

static uint32_t copy_alone(struct sharing *sharing, const struct own_module *own)
{
	uint32_t row = own->row ? add_module(sharing, own) : 0;

	for (size_t i = 0; i < own->nr_symbols; i++)
		add_symbol(sharing, &own->symbols[i], row, own->symbols[i].start);
	return row;
}

static void move_locations(struct sharing *sharing)
{
	const struct profile *profile = sharing->source->profile;

	for (size_t i = 1; i < profile->locations.count; i++) {
		const struct own_module *own = &sharing->own[profile->locations.items[i].module];
		const struct tb7_symbol *symbol = sharing->at[i];
		uint64_t *offset = &sharing->source->offsets[i];

		if (!own->is_renumbered)
			*offset += own->slide;
		else if (symbol)
			*offset += sharing->starts[symbol - profile->symbols.items] - symbol->start;
		else
			*offset = 0;
	}
}

static void share_modules(struct merge *merge, struct merge_source *source, uint32_t *rows)
{
	const struct profile *profile = source->profile;
	struct own_module __autofree *all = xcalloc(profile->modules.count, sizeof(*all));
	uint64_t __autofree *starts = xcalloc(profile->symbols.count, sizeof(*starts));
	const struct tb7_symbol __autofree **at =
		xcalloc(profile->locations.count, sizeof(struct tb7_symbol *));
	struct sharing sharing = { merge, source, all, starts, .at = at };

	merge->modules = merge->modules ?: xcalloc(1, sizeof(*merge->modules));
	describe_modules(&sharing);
	for (struct own_module *own = all; own < all + profile->modules.count; own++) {
		own->is_renumbered = own->module->kind == TB7_MODULE_SCRIPT && can_share(own);
		if (own->is_renumbered)
			rows[own->row] = share_script(&sharing, own);
		else
			rows[own->row] = can_share(own) ? share_binary(&sharing, own) :
							  copy_alone(&sharing, own);
		free(own->outline.items);
	}
	move_locations(&sharing);
	idmap_free(&sharing.files);
	free(sharing.nr_rows.items);
}

/* Segments are yet to be symbolized, which needs their rows as they are. */
static void copy_modules(struct merge *merge, struct merge_source *source, uint32_t *rows)
{
	const struct profile *profile = source->profile;

	for (size_t i = 1; i < profile->modules.count; i++)
		rows[i] = tb7_add(merge->writer, TB7_MODULES, &profile->modules.items[i]);
	array_for_each(symbol, &profile->symbols)
		merge_copy_row(merge, source, TB7_SYMBOLS, symbol);
	array_for_each(result, &profile->symbolizations)
		merge_copy_row(merge, source, TB7_SYMBOLIZATIONS, result);
}

void merge_modules(struct merge *merge, struct merge_source *source)
{
	const struct profile *profile = source->profile;
	uint32_t *rows = merge_new_numbers(source, TB7_MODULES, profile->modules.count);

	source->offsets = xcalloc(profile->locations.count, sizeof(*source->offsets));
	for (size_t i = 0; i < profile->locations.count; i++)
		source->offsets[i] = profile->locations.items[i].offset;
	(merge->boundary ? copy_modules : share_modules)(merge, source, rows);
	array_for_each(mapping, &profile->mappings)
		merge_copy_row(merge, source, TB7_MAPPINGS, mapping);
}

void merge_modules_finish(struct merge *merge)
{
	struct merge_modules __autofree *modules = merge->modules;

	if (!modules)
		return;
	array_for_each(newest, &modules->newest) {
		while (*newest) {
			struct shared_module __autofree *shared = *newest;

			*newest = shared->older;
			free(shared->outline.items);
		}
	}
	idmap_free(&modules->files);
	idmap_free(&modules->symbols);
	free(modules->newest.items);
	free(modules->starts.items);
}

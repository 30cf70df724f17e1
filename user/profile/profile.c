// SPDX-License-Identifier: GPL-2.0
#include "profile/profile.h"

#include <inttypes.h>
#include <search.h>

#include "profile/names.h"
#include "profile/stack.h"
#include "symbols/demangle.h"

#define DELETED " (deleted)"

/* A tree, not a hash table: the file chooses the keys. */
struct index_entry {
	uint32_t scope;
	const char *text;
	uint32_t item;
};

struct grouping {
	struct profile *profile;
	void *objects, *functions;
	uint32_t *by_symbol, *by_module;	/* a function's index plus 1, or 0 */
};

static int compare_entries(const void *left, const void *right)
{
	const struct index_entry *a = left, *b = right;

	return compare_u64(a->scope, b->scope) ?: strcmp(a->text, b->text);
}

/* The item of this @scope and @text, which is @next if they are new. */
static uint32_t index_item(void **tree, uint32_t scope, const char *text, size_t next)
{
	struct index_entry key = { scope, text, (uint32_t)next };
	struct index_entry **entry = tsearch(&key, tree, compare_entries);

	if (!entry)
		xmalloc_failed(sizeof(key));
	if (*entry == &key)
		*entry = xmemdup(&key, sizeof(key), sizeof(key));
	return (*entry)->item;
}

static const char *object_path(struct profile *profile, const struct tb7_module *module,
			       const char *owner)
{
	size_t length = strlen(module->path), suffix = strlen(DELETED);
	const char *kept;
	char *path;

	if (owner[0])
		path = xasprintf("[%s]", owner);
	else if (length > suffix && !strcmp(module->path + length - suffix, DELETED))
		path = xstrndup(module->path, length - suffix);
	else
		return module->path;
	kept = profile_keep(profile, path);
	free(path);
	return kept;
}

static uint32_t object_of(struct grouping *grouping, const struct tb7_module *module,
			  const char *owner)
{
	struct profile *profile = grouping->profile;
	const char *path = object_path(profile, module, owner);
	uint32_t object = index_item(&grouping->objects, 0, path, profile->objects.count);

	if (object == profile->objects.count)
		*array_push(&profile->objects) = (struct profile_object){
			.name = path[0] == '/' ? lbasename(path) : path,
			.path = path,
			.build_id = module->build_id,
		};
	else if (strcmp(profile->objects.items[object].build_id, module->build_id) != 0)
		profile->objects.items[object].build_id = "";
	return object;
}

static uint32_t function_of(struct grouping *grouping, uint32_t object, const char *symbol)
{
	struct profile *profile = grouping->profile;
	uint32_t function = index_item(&grouping->functions, object, symbol,
				       profile->functions.count);

	if (function == profile->functions.count)
		*array_push(&profile->functions) = (struct profile_function){
			.symbol = symbol[0] ? symbol : NULL,
			.object = object,
			.nameless = !symbol[0],
		};
	return function;
}

static uint32_t unnamed_function(struct grouping *grouping, size_t row)
{
	const struct tb7_module *module = &grouping->profile->modules.items[row];
	const char *symbol = module->kind == TB7_MODULE_GUEST ? "[guest]" : "";

	if (!grouping->by_module[row])
		grouping->by_module[row] =
			1 + function_of(grouping, object_of(grouping, module, ""), symbol);
	return grouping->by_module[row] - 1;
}

static uint32_t named_function(struct grouping *grouping, size_t row)
{
	struct profile *profile = grouping->profile;
	const struct tb7_symbol *symbol = &profile->symbols.items[row];
	const char *name = symbol->name;
	uint32_t object, function;

	if (grouping->by_symbol[row])
		return grouping->by_symbol[row] - 1;
	if (symbol->owner[0]) {
		object = object_of(grouping, &profile->modules.items[symbol->module],
				   symbol->owner);
	} else {
		uint32_t unnamed = unnamed_function(grouping, symbol->module);

		object = profile->functions.items[unnamed].object;
	}
	if (!name[0]) {
		char *made = xasprintf("%s+0x%" PRIx64, profile->objects.items[object].name,
				       symbol->start);

		name = profile_keep(profile, made);
		free(made);
	}
	function = function_of(grouping, object, name);
	profile->functions.items[function].nameless = !symbol->name[0];
	grouping->by_symbol[row] = 1 + function;
	return function;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct tb7_symbol *a = left, *b = right;

	return compare_u64(a->module, b->module) ?: compare_u64(a->start, b->start);
}

static int compare_rows(const void *left, const void *right)
{
	const struct tb7_symbol *a = *(const struct tb7_symbol *const *)left;
	const struct tb7_symbol *b = *(const struct tb7_symbol *const *)right;

	return compare_symbols(a, b) ?: (a > b) - (a < b);
}

/* Of rows with one start, it keeps the last. */
static void sort_symbols(struct profile *profile)
{
	size_t count = profile->symbols.count, size = sizeof(const struct tb7_symbol *);
	const struct tb7_symbol **order = xcalloc(count, size);
	typeof(profile->symbols) sorted = {};

	for (size_t i = 0; i < count; i++)
		order[i] = &profile->symbols.items[i];
	array_sort(order, count, size, compare_rows);
	for (size_t i = 0; i < count; i++) {
		if (i + 1 == count || compare_symbols(order[i], order[i + 1]))
			*array_push(&sorted) = *order[i];
	}
	free(order);
	free(profile->symbols.items);
	profile->symbols = sorted;
}

const struct tb7_symbol *profile_symbol_at(const struct profile *profile, uint32_t module,
					   uint64_t offset)
{
	const struct tb7_symbol key = { .module = module, .start = offset };
	const struct tb7_symbol *symbols = profile->symbols.items;
	size_t low = 0, high = profile->symbols.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_symbols(&symbols[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low && symbols[low - 1].module == module &&
	    offset - symbols[low - 1].start < symbols[low - 1].size)
		return &symbols[low - 1];
	return NULL;
}

static uint32_t function_at(struct grouping *grouping, const struct profile_location *location)
{
	const struct profile *profile = grouping->profile;
	const struct tb7_symbol *symbol =
		profile_symbol_at(profile, location->module, location->offset);

	if (symbol)
		return named_function(grouping, (size_t)(symbol - profile->symbols.items));
	return unnamed_function(grouping, location->module);
}

static uint32_t add_label(struct profile *profile, const char *label)
{
	*array_push(&profile->functions) = (struct profile_function){ .symbol = label };
	return (uint32_t)profile->functions.count - 1;
}

static void group_lines(struct grouping *grouping, const struct profile_location *location)
{
	struct profile *profile = grouping->profile;
	uint32_t object = profile->functions.items[location->function].object;

	for (uint32_t depth = 0; depth < location->nr_lines; depth++) {
		struct profile_line *line = &profile->lines.items[location->line + depth];

		line->function = depth ? function_of(grouping, object, line->symbol) :
					 location->function;
	}
}

static void group_locations(struct profile *profile)
{
	struct grouping grouping = {
		.profile = profile,
		.by_symbol = xcalloc(profile->symbols.count, sizeof(*grouping.by_symbol)),
		.by_module = xcalloc(profile->modules.count, sizeof(*grouping.by_module)),
	};
	bool kernel_sampled = false, kernel_named = false;

	for (size_t i = 0; i < profile->locations.count; i++) {
		struct profile_location *location = &profile->locations.items[i];

		location->function = function_at(&grouping, location);
		if (profile->inlined)
			group_lines(&grouping, location);
		if (profile->modules.items[location->module].kind == TB7_MODULE_KERNEL) {
			kernel_sampled = true;
			kernel_named |= profile->functions.items[location->function].symbol != NULL;
		}
	}
	profile->kernel_unnamed = kernel_sampled && !kernel_named;
	profile->cut_function = add_label(profile, "[cut]");
	profile->withheld_function = add_label(profile, "[withheld]");
	tdestroy(grouping.objects, free);
	tdestroy(grouping.functions, free);
	free(grouping.by_symbol);
	free(grouping.by_module);
}

static uint32_t first_sampled_event(const struct profile *profile)
{
	for (int counted = 0; counted < 2; counted++) {
		for (uint32_t i = 0; i < profile->events.count; i++) {
			const struct tb7_event *event = &profile->events.items[i];

			if (!event_is_timed(event) && (event->period || counted))
				return i;
		}
	}
	return 0;
}

struct profile *profile_open_with(int fd, const char *path, const struct profile_options *options,
				  struct error *err)
{
	struct profile *profile = profile_load(fd, path, err);

	if (!profile)
		return NULL;
	profile->inlined = options->inlined;
	profile->main_event = first_sampled_event(profile);
	names_complete(profile, options->search_dirs);
	sort_symbols(profile);
	group_locations(profile);
	return profile;
}

struct profile *profile_open(int fd, const char *path, struct error *err)
{
	return profile_open_with(fd, path, &(struct profile_options){}, err);
}

const char *profile_function_name(struct profile *profile, uint32_t function)
{
	struct profile_function *item = &profile->functions.items[function];
	char *demangled;

	if (!item->symbol)
		return "[unknown]";
	if (!item->name) {
		demangled = symbol_demangle(item->symbol);
		item->name = demangled ? profile_keep(profile, demangled) : item->symbol;
		free(demangled);
	}
	return item->name;
}

bool profile_has_hosts(const struct profile *profile)
{
	for (size_t i = 0; i < profile->processes.count; i++) {
		if (strcmp(profile_host(profile, &profile->processes.items[i]),
			   profile->run.host) != 0)
			return true;
	}
	return false;
}

double profile_seconds(const struct profile *profile, uint64_t time)
{
	int64_t microseconds = (int64_t)(time / 1000 - profile->run.start_time / 1000);

	return (double)microseconds / 1e6;
}

bool profile_is_complete(const struct profile *profile)
{
	uint64_t offset;

	return profile->has_end && tb7_reader_tail(profile->reader, &offset) == TB7_TAIL_NONE;
}

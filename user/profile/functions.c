// SPDX-License-Identifier: GPL-2.0
#include "profile/functions.h"

#include <inttypes.h>
#include <search.h>

#include "profile/namesakes.h"
#include "symbols/mangling.h"

#define DELETED		" (deleted)"
#define AMBIGUOUS	UINT32_MAX

/* A tree, not a hash table: the file chooses the keys. */
struct index_entry {
	uint32_t scope;
	const char *text, *origin, *others;
	uint32_t item;
};

struct grouping {
	struct profile *profile;
	void *objects, *functions, *definitions;
	const char **origins;			/* by symbol: as from namesakes_infer() */
	uint32_t *by_symbol, *by_module;	/* a function's index plus 1, or 0 */
};

static int compare_entries(const void *left, const void *right)
{
	const struct index_entry *a = left, *b = right;

	return compare_u64(a->scope, b->scope) ?: strcmp(a->text, b->text) ?:
	       strcmp(a->origin, b->origin) ?: strcmp(a->others, b->others);
}

/* The item of the entry like @key, which is that of @key if it is new. */
static uint32_t *index_item(void **tree, struct index_entry key)
{
	struct index_entry **entry = tsearch(&key, tree, compare_entries);

	if (!entry)
		xmalloc_failed(sizeof(key));
	if (*entry == &key)
		*entry = xmemdup(&key, sizeof(key), sizeof(key));
	return &(*entry)->item;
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
	uint32_t object = *index_item(&grouping->objects, (struct index_entry){
		0, path, "", "", (uint32_t)profile->objects.count });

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

/* A Rust symbol is of one instance, whether or not DWARF was there to describe that. */
static const char *identity_of(const char *symbol, const char *origin)
{
	return symbol_is_rust(symbol) ? "" : origin;
}

static uint32_t function_of(struct grouping *grouping, struct profile_function item)
{
	struct profile *profile = grouping->profile;
	uint32_t next = (uint32_t)profile->functions.count, function;
	bool by_origin = item.has_namesakes || item.is_copy || item.host;

	item.origin = item.origin ?: "";
	item.others = item.others ?: "";
	item.file = "";
	function = *index_item(&grouping->functions, (struct index_entry){
		item.object, item.symbol, by_origin ? identity_of(item.symbol, item.origin) : "",
		item.others, next });
	item.nameless = !item.symbol[0];
	item.symbol = item.nameless ? NULL : item.symbol;
	if (function == next)
		*array_push(&profile->functions) = item;
	return function;
}

static uint32_t unnamed_function(struct grouping *grouping, size_t row)
{
	const struct tb7_module *module = &grouping->profile->modules.items[row];
	const char *symbol = module->kind == TB7_MODULE_GUEST ? "[guest]" : "";

	if (!grouping->by_module[row])
		grouping->by_module[row] =
			1 + function_of(grouping, (struct profile_function){
				.symbol = symbol, .object = object_of(grouping, module, "") });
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
	function = function_of(grouping, (struct profile_function){
		.symbol = name,
		.object = object,
		.origin = grouping->origins[row] ?: symbol->origin,
		.has_namesakes = grouping->origins[row] || symbol->flags & TB7_SYMBOL_NAMESAKES,
		.is_copy = symbol->flags & TB7_SYMBOL_COPY,
		.nr_others = (uint32_t)symbol->nr_others,
		.others = symbol->others,
	});
	profile->functions.items[function].nameless = !symbol->name[0];
	grouping->by_symbol[row] = 1 + function;
	return function;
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
	*array_push(&profile->functions) = (struct profile_function){
		.symbol = label, .origin = "", .file = "", .others = "" };
	return (uint32_t)profile->functions.count - 1;
}

/* The function that has code of its own for this definition. It is @function if that is new. */
static uint32_t *defined_as(struct grouping *grouping, uint32_t object, const char *symbol,
			    const char *origin, uint32_t function)
{
	return index_item(&grouping->definitions, (struct index_entry){
		object, symbol, identity_of(symbol, origin), "", function });
}

static void take_own_line(struct grouping *grouping, const struct profile_location *location,
			  bool inlined)
{
	struct profile_function *item = &grouping->profile->functions.items[location->function];
	struct profile_line *line = &grouping->profile->lines.items[location->line];
	uint32_t *defined;

	line->function = location->function;
	if (!item->file[0])
		item->file = line->file;
	if (!inlined || !item->symbol)
		return;
	/* One source file may have been compiled twice, and an older file has no origins. */
	defined = defined_as(grouping, item->object, item->symbol, line->origin, line->function);
	if (*defined != line->function)
		*defined = AMBIGUOUS;
}

static void group_inlined(struct grouping *grouping, const struct profile_location *location)
{
	struct profile *profile = grouping->profile;
	const struct profile_function holder = profile->functions.items[location->function];

	for (uint32_t depth = 1; depth < location->nr_lines; depth++) {
		struct profile_line *line = &profile->lines.items[location->line + depth];

		line->function = *defined_as(grouping, holder.object, line->symbol, line->origin,
					     AMBIGUOUS);
		if (line->function == AMBIGUOUS)
			line->function = function_of(grouping, (struct profile_function){
				.symbol = line->symbol, .object = holder.object,
				.origin = line->symbol[0] ? line->origin : "",
				.host = holder.symbol ?: "" });
	}
}

void functions_group(struct profile *profile, bool inlined)
{
	struct grouping grouping = {
		.profile = profile,
		.origins = namesakes_infer(profile),
		.by_symbol = xcalloc(profile->symbols.count, sizeof(*grouping.by_symbol)),
		.by_module = xcalloc(profile->modules.count, sizeof(*grouping.by_module)),
	};
	bool kernel_sampled = false, kernel_named = false;

	profile->objects.count = 0;
	profile->functions.count = 0;
	for (size_t i = 0; i < profile->locations.count; i++) {
		struct profile_location *location = &profile->locations.items[i];

		location->function = function_at(&grouping, location);
		if (location->nr_lines)
			take_own_line(&grouping, location, inlined);
		if (profile->modules.items[location->module].kind == TB7_MODULE_KERNEL) {
			kernel_sampled = true;
			kernel_named |= profile->functions.items[location->function].symbol != NULL;
		}
	}
	for (size_t i = 0; inlined && i < profile->locations.count; i++)
		group_inlined(&grouping, &profile->locations.items[i]);
	namesakes_tell_apart(profile);
	profile->kernel_unnamed = kernel_sampled && !kernel_named;
	profile->cut_function = add_label(profile, "[cut]");
	profile->withheld_function = add_label(profile, "[withheld]");
	tdestroy(grouping.objects, free);
	tdestroy(grouping.functions, free);
	tdestroy(grouping.definitions, free);
	free(grouping.origins);
	free(grouping.by_symbol);
	free(grouping.by_module);
}

// SPDX-License-Identifier: GPL-2.0
#include "profile/functions.h"

#include <inttypes.h>

#include "base/idmap.h"
#include "symbols/mangling.h"

#define DELETED		" (deleted)"
#define AMBIGUOUS	UINT32_MAX

struct grouping {
	struct profile *profile;
	struct idmap paths, functions;		/* numbered as the objects and the functions are */
	struct idmap texts, definitions;

	ARRAY(uint32_t) defined;		/* by definition: a function, or AMBIGUOUS */
	const char **origins;			/* by symbol: from functions_infer_origins() */
	uint32_t *by_symbol, *by_module;	/* a function's index plus 1, or 0 */
};

static const char *object_path(struct profile *profile, const char *path, const char *owner)
{
	if (owner[0])
		return profile_adopt(profile, xasprintf("[%s]", owner));
	if (strlen(path) > strlen(DELETED) && ends_with(path, DELETED))
		return profile_adopt(profile, xstrndup(path, strlen(path) - strlen(DELETED)));
	return path;
}

static uint32_t object_of(struct grouping *grouping, const struct tb7_module *module,
			  const char *owner)
{
	struct profile *profile = grouping->profile;
	const char *path = object_path(profile, module->path, owner);
	uint32_t object = idmap_get_text(&grouping->paths, path);

	if (object == profile->objects.count)
		*array_push(&profile->objects) = (struct profile_object){
			.name = path[0] == '/' ? lbasename(path) : path,
			.path = path,
			.build_id = module->build_id,
			.is_script = module->kind == TB7_MODULE_SCRIPT,
		};
	else if (strcmp(profile->objects.items[object].build_id, module->build_id) != 0)
		profile->objects.items[object].build_id = "";
	return object;
}

/* A Rust symbol already names one instance, whether or not DWARF gave it an origin. */
static const char *native_origin(const char *symbol, const char *origin)
{
	return symbol_is_rust(symbol) ? "" : origin;
}

/* A script's namesakes may be in another row of its module, so its origin always counts. */
static const char *telling_origin(const struct profile_function *item)
{
	if (item->is_script)
		return item->origin;
	if (item->is_ambiguous || item->is_copy || item->host)
		return native_origin(item->symbol, item->origin);
	return "";
}

/* Numbers a function in @ids by its object, symbol, origin and the functions folded into it. */
static uint32_t identify(struct grouping *grouping, struct idmap *ids, uint32_t object,
			 const char *symbol, const char *origin, const char *others)
{
	struct idmap *texts = &grouping->texts;

	return idmap_get(ids, pair_of(object, idmap_get_text(texts, symbol)),
			 pair_of(idmap_get_text(texts, origin), idmap_get_text(texts, others)));
}

static uint32_t function_of(struct grouping *grouping, struct profile_function item)
{
	struct profile *profile = grouping->profile;
	uint32_t next = (uint32_t)profile->functions.count, function;

	item.origin = item.origin ?: "";
	item.others = item.others ?: "";
	item.file = "";
	function = identify(grouping, &grouping->functions, item.object, item.symbol,
			    telling_origin(&item), item.others);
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
				.symbol = symbol, .object = object_of(grouping, module, ""),
				.is_script = module->kind == TB7_MODULE_SCRIPT });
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
	if (!name[0])
		name = profile_adopt(profile, xasprintf("%s+0x%" PRIx64,
							profile->objects.items[object].name,
							symbol->start));
	function = function_of(grouping, (struct profile_function){
		.symbol = name,
		.object = object,
		.origin = grouping->origins[row] ?: symbol->origin,
		.is_ambiguous = grouping->origins[row] || symbol->flags & TB7_SYMBOL_AMBIGUOUS,
		.is_script = profile->modules.items[symbol->module].kind == TB7_MODULE_SCRIPT,
		.is_copy = symbol->flags & TB7_SYMBOL_COPY,
		.nr_others = (uint32_t)symbol->nr_others,
		.others = symbol->others,
	});
	profile->functions.items[function].nameless = !symbol->name[0];
	grouping->by_symbol[row] = 1 + function;
	return function;
}

static uint32_t add_label(struct profile *profile, const char *label)
{
	*array_push(&profile->functions) = (struct profile_function){
		.symbol = label, .origin = "", .file = "", .others = "" };
	return (uint32_t)profile->functions.count - 1;
}

/* The out-of-line function for this source definition. A new definition is given @function. */
static uint32_t *defined_as(struct grouping *grouping, uint32_t object, const char *symbol,
			    const char *origin, uint32_t function)
{
	uint32_t number = identify(grouping, &grouping->definitions, object, symbol,
				   native_origin(symbol, origin), "");

	if (number == grouping->defined.count)
		*array_push(&grouping->defined) = function;
	return &grouping->defined.items[number];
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
	/* Two can claim one definition: a source compiled twice, or a file without origins. */
	defined = defined_as(grouping, item->object, item->symbol, line->origin, line->function);
	if (*defined != line->function)
		*defined = AMBIGUOUS;
}

static void group_inlined(struct grouping *grouping, const struct profile_location *location)
{
	struct profile *profile = grouping->profile;
	const struct profile_function outer = profile->functions.items[location->function];

	for (uint32_t depth = 1; depth < location->nr_lines; depth++) {
		struct profile_line *line = &profile->lines.items[location->line + depth];

		line->function = *defined_as(grouping, outer.object, line->symbol, line->origin,
					     AMBIGUOUS);
		if (line->function == AMBIGUOUS)
			line->function = function_of(grouping, (struct profile_function){
				.symbol = line->symbol, .object = outer.object,
				.origin = line->symbol[0] ? line->origin : "",
				.host = outer.symbol ?: "" });
	}
}

void functions_group(struct profile *profile, bool inlined)
{
	struct grouping grouping = {
		.profile = profile,
		.origins = functions_infer_origins(profile),
		.by_symbol = xcalloc(profile->symbols.count, sizeof(*grouping.by_symbol)),
		.by_module = xcalloc(profile->modules.count, sizeof(*grouping.by_module)),
	};
	bool kernel_sampled = false, kernel_named = false;

	profile->objects.count = 0;
	profile->functions.count = 0;
	array_for_each(location, &profile->locations) {
		const struct tb7_symbol *symbol =
			profile_symbol_at(profile, location->module, location->offset);

		location->function =
			symbol ? named_function(&grouping, symbol - profile->symbols.items) :
				 unnamed_function(&grouping, location->module);
		if (location->nr_lines)
			take_own_line(&grouping, location, inlined);
		if (profile->modules.items[location->module].kind == TB7_MODULE_KERNEL) {
			kernel_sampled = true;
			kernel_named |= profile->functions.items[location->function].symbol != NULL;
		}
	}
	for (size_t i = 0; inlined && i < profile->locations.count; i++)
		group_inlined(&grouping, &profile->locations.items[i]);
	scripts_disambiguate(profile);
	functions_disambiguate(profile);
	profile->kernel_unnamed = kernel_sampled && !kernel_named;
	profile->cut_function = add_label(profile, "[cut]");
	profile->withheld_function = add_label(profile, "[withheld]");
	idmap_free(&grouping.paths);
	idmap_free(&grouping.functions);
	idmap_free(&grouping.texts);
	idmap_free(&grouping.definitions);
	free(grouping.defined.items);
	free(grouping.origins);
	free(grouping.by_symbol);
	free(grouping.by_module);
}

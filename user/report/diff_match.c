// SPDX-License-Identifier: GPL-2.0
#include "report/diff_match.h"

#include "profile/functions.h"
#include "symbols/mangling.h"

static bool is_after(const struct pairing *pairing, size_t run)
{
	return run >= pairing->comparison->nr_before;
}

static uint32_t number_with(struct pairing *pairing, const struct profile_function *function,
			    enum label_detail detail)
{
	char __autofree *label = function_label_with(function, detail);

	return idmap_get_text(&pairing->texts, label);
}

static void note_labels(struct pairing *pairing, const struct profile *profile)
{
	for (size_t i = 0; i < profile->cut_function; i++) {
		const struct profile_function *function = &profile->functions.items[i];
		unsigned int needed = function->detail;

		if (!function->symbol)
			continue;
		/* A deleting destructor always has a sibling of the same name, sampled or not. */
		if (needed < DETAIL_VARIANT && !function->is_script &&
		    !strcmp(symbol_variant(function->symbol), "deleting"))
			needed = DETAIL_VARIANT;
		for (unsigned int detail = DETAIL_NONE; detail < needed; detail++)
			idmap_get(&pairing->unclear, number_with(pairing, function, detail),
				  detail);
		if (needed)
			idmap_get(&pairing->origins,
				  number_with(pairing, function, DETAIL_ORIGIN), 0);
	}
}

static bool is_inlined_static(const struct profile_function *function)
{
	return function->symbol && function->host && function->origin[0];
}

/*
 * A file does not say whether unsampled functions share an inlined function's name. So two from
 * different sources match only if they are inlined into the same function, as after a rename.
 */
static void note_inlined(struct pairing *pairing)
{
	struct idmap __cleanup(idmap_free) names = {}, hosts = {};

	for (size_t run = 0; run < pairing->comparison->nr_runs; run++) {
		const struct profile *profile = pairing->comparison->runs[run].profile;

		for (size_t i = 0; i < profile->cut_function; i++) {
			const struct profile_function *function = &profile->functions.items[i];
			uint32_t name, host;

			if (!is_inlined_static(function))
				continue;
			name = number_with(pairing, function, DETAIL_NONE);
			host = idmap_get_text(&pairing->texts, function->host);
			if (!is_after(pairing, run)) {
				idmap_get(&names, name, 0);
				idmap_get(&hosts, name, host);
			} else if (idmap_has(&names, name, 0) &&
				   (symbol_is_rust(function->symbol) ||
				    !idmap_has(&hosts, name, host))) {
				idmap_get(&pairing->unclear, name, DETAIL_NONE);
			}
		}
	}
}

/* Each script gets the longest name that it has in any run. */
static void name_scripts(const struct comparison *comparison)
{
	struct idmap __cleanup(idmap_free) paths = {};

	__autofree ARRAY(const char *) names = {};

	for (size_t i = 0; i < 2 * comparison->nr_runs; i++) {
		const struct profile *profile = comparison->runs[i % comparison->nr_runs].profile;

		array_for_each(object, &profile->objects) {
			uint32_t number;

			if (!object->is_script)
				continue;
			number = idmap_get_text(&paths, object->path);
			if (number >= names.count)
				*array_push(&names) = object->name;
			if (strlen(object->name) > strlen(names.items[number]))
				names.items[number] = object->name;
			object->name = names.items[number];
		}
	}
}

static const char *label_of(struct pairing *pairing, struct profile *profile, uint32_t index)
{
	const struct profile_function *function = &profile->functions.items[index];
	struct profile_function filed = *function;

	if (!function->symbol)
		return "[unknown]";
	/* Without an origin, its source file may match the origin of one in the other profile. */
	filed.origin = lbasename(function->file);
	if (pairing->origins.keys.count && !function->origin[0] && !function->is_ambiguous &&
	    idmap_has(&pairing->origins, number_with(pairing, &filed, DETAIL_ORIGIN), 0))
		function = &filed;
	for (enum label_detail detail = DETAIL_NONE;; detail++) {
		char __autofree *label = function_label_with(function, detail);

		if (!idmap_has(&pairing->unclear, idmap_get_text(&pairing->texts, label), detail))
			return profile_keep(profile, label);
	}
}

/* Whether the function's module is on only one side, as when two builds have different names. */
static bool is_unpaired(struct pairing *pairing, size_t run, uint32_t function, uint32_t *module)
{
	const struct profile *profile = pairing->comparison->runs[run].profile;

	*module = idmap_get_text(&pairing->texts, profile_function_module(profile, function));
	return profile->functions.items[function].symbol &&
	       !idmap_has(&pairing->modules, *module, !is_after(pairing, run));
}

static void note_shared_names(struct pairing *pairing, size_t run)
{
	struct profile *profile = pairing->comparison->runs[run].profile;
	struct idmap __cleanup(idmap_free) names = {};

	__autofree ARRAY(uint32_t) modules = {};	/* by name: the first that has it */

	for (uint32_t function = 0; function < profile->cut_function; function++) {
		uint32_t module, name, number;

		if (!is_unpaired(pairing, run, function, &module))
			continue;
		name = idmap_get_text(&pairing->texts, label_of(pairing, profile, function));
		number = idmap_get(&names, name, 0);
		if (number >= modules.count)
			*array_push(&modules) = module;
		if (modules.items[number] != module)
			idmap_get(&pairing->shared_names, name, 0);
	}
}

void pairing_init(struct pairing *pairing, const struct comparison *comparison)
{
	*pairing = (struct pairing){ .comparison = comparison };
	name_scripts(comparison);
	for (size_t run = 0; run < comparison->nr_runs; run++) {
		array_for_each(object, &comparison->runs[run].profile->objects)
			idmap_get(&pairing->modules, idmap_get_text(&pairing->texts, object->name),
				  is_after(pairing, run));
		note_labels(pairing, comparison->runs[run].profile);
	}
	note_inlined(pairing);
	for (size_t run = 0; run < comparison->nr_runs; run++)
		note_shared_names(pairing, run);
}

/* Functions of unpaired modules match by name alone, unless two such modules share the name. */
uint32_t pairing_key(struct pairing *pairing, size_t run, uint32_t function, const char **label)
{
	uint32_t name, module;

	*label = label_of(pairing, pairing->comparison->runs[run].profile, function);
	name = idmap_get_text(&pairing->texts, *label);
	if (is_unpaired(pairing, run, function, &module) &&
	    !idmap_has(&pairing->shared_names, name, 0))
		module = UINT32_MAX;
	return idmap_get(&pairing->keys, module, name);
}

void pairing_free(struct pairing *pairing)
{
	idmap_free(&pairing->texts);
	idmap_free(&pairing->unclear);
	idmap_free(&pairing->origins);
	idmap_free(&pairing->modules);
	idmap_free(&pairing->shared_names);
	idmap_free(&pairing->keys);
}

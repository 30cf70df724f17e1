// SPDX-License-Identifier: GPL-2.0
#include "report/diff_match.h"

#include "profile/functions.h"
#include "symbols/mangling.h"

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
static void note_inlined(struct pairing *pairing, const struct profile *first,
			 const struct profile *second)
{
	struct idmap __cleanup(idmap_free) names = {}, hosts = {};

	for (int side = 0; side < 2; side++) {
		const struct profile *profile = side ? second : first;

		for (size_t i = 0; i < profile->cut_function; i++) {
			const struct profile_function *function = &profile->functions.items[i];
			uint32_t name, host;

			if (!is_inlined_static(function))
				continue;
			name = number_with(pairing, function, DETAIL_NONE);
			host = idmap_get_text(&pairing->texts, function->host);
			if (!side) {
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

void pairing_name_scripts(struct profile *first, struct profile *second)
{
	struct idmap __cleanup(idmap_free) paths = {};

	array_for_each(object, &first->objects)
		idmap_get_text(&paths, object->path);
	array_for_each(object, &second->objects) {
		uint32_t number = idmap_get_text(&paths, object->path);
		struct profile_object *twin;

		if (!object->is_script || number >= first->objects.count)
			continue;
		twin = &first->objects.items[number];
		if (strlen(twin->name) > strlen(object->name))
			object->name = twin->name;
		else
			twin->name = object->name;
	}
}

void pairing_init(struct pairing *pairing, struct profile *first, struct profile *second)
{
	*pairing = (struct pairing){};
	note_labels(pairing, first);
	note_labels(pairing, second);
	note_inlined(pairing, first, second);
}

const char *pairing_label(struct pairing *pairing, struct profile *profile, uint32_t index)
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

void pairing_free(struct pairing *pairing)
{
	idmap_free(&pairing->texts);
	idmap_free(&pairing->unclear);
	idmap_free(&pairing->origins);
}

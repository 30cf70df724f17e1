// SPDX-License-Identifier: GPL-2.0
#include "output/pairing.h"

#include "profile/namesakes.h"
#include "symbols/mangling.h"

static uint32_t number_with(struct pairing *pairing, const struct profile_function *function,
			    enum label_detail detail)
{
	char *label = function_label_with(function, detail);
	uint32_t number = numbering_get_text(&pairing->texts, label);

	free(label);
	return number;
}

static void note_labels(struct pairing *pairing, const struct profile *profile)
{
	for (size_t i = 0; i < profile->cut_function; i++) {
		const struct profile_function *function = &profile->functions.items[i];
		unsigned int needed = function->detail;

		if (!function->symbol)
			continue;
		/* Another destructor exists, sampled or not. */
		if (needed < DETAIL_VARIANT &&
		    !strcmp(symbol_variant(function->symbol), "deleting"))
			needed = DETAIL_VARIANT;
		for (unsigned int detail = DETAIL_NONE; detail < needed; detail++)
			numbering_get(&pairing->unclear, number_with(pairing, function, detail),
				      detail);
		if (needed)
			numbering_get(&pairing->origins,
				      number_with(pairing, function, DETAIL_ORIGIN), 0);
	}
}

static bool is_inlined_static(const struct profile_function *function)
{
	return function->symbol && function->host && function->origin[0];
}

/*
 * Nothing says whether an inlined function has namesakes that were not sampled. So one from another
 * file is the same only if it is in the same function too, as when a file has been renamed.
 */
static void note_inlined(struct pairing *pairing, const struct profile *first,
			 const struct profile *second)
{
	struct numbering names = {}, hosts = {};
	uint32_t ignored;

	for (int side = 0; side < 2; side++) {
		const struct profile *profile = side ? second : first;

		for (size_t i = 0; i < profile->cut_function; i++) {
			const struct profile_function *function = &profile->functions.items[i];
			uint32_t name, host;

			if (!is_inlined_static(function))
				continue;
			name = number_with(pairing, function, DETAIL_NONE);
			host = numbering_get_text(&pairing->texts, function->host);
			if (!side) {
				numbering_get(&names, name, 0);
				numbering_get(&hosts, name, host);
			} else if (numbering_find(&names, name, 0, &ignored) &&
				   (symbol_is_rust(function->symbol) ||
				    !numbering_find(&hosts, name, host, &ignored))) {
				numbering_get(&pairing->unclear, name, DETAIL_NONE);
			}
		}
	}
	numbering_free(&names);
	numbering_free(&hosts);
}

void pairing_init(struct pairing *pairing, struct profile *first, struct profile *second)
{
	*pairing = (struct pairing){};
	note_labels(pairing, first);
	note_labels(pairing, second);
	note_inlined(pairing, first, second);
}

/* To be freed. */
static char *clear_label(struct pairing *pairing, const struct profile_function *function)
{
	struct profile_function filed = *function;
	uint32_t ignored;

	if (!function->symbol)
		return xstrdup("[unknown]");
	/* Without an origin, its lines may still show which of the other profile's it is. */
	filed.origin = lbasename(function->file);
	if (pairing->origins.keys.count && !function->origin[0] && !function->has_namesakes &&
	    numbering_find(&pairing->origins, number_with(pairing, &filed, DETAIL_ORIGIN), 0,
			   &ignored))
		function = &filed;
	for (enum label_detail detail = DETAIL_NONE;; detail++) {
		char *label = function_label_with(function, detail);

		if (!numbering_find(&pairing->unclear, numbering_get_text(&pairing->texts, label),
				    detail, &ignored))
			return label;
		free(label);
	}
}

const char *pairing_label(struct pairing *pairing, struct profile *profile, uint32_t function)
{
	char *label = clear_label(pairing, &profile->functions.items[function]);
	const char *kept = profile_keep(profile, label);

	free(label);
	return kept;
}

void pairing_free(struct pairing *pairing)
{
	numbering_free(&pairing->texts);
	numbering_free(&pairing->unclear);
	numbering_free(&pairing->origins);
}

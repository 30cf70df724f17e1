// SPDX-License-Identifier: GPL-2.0
/* Finds the function that a name on the command line means. */
#include "profile/functions.h"

#include <sys/param.h>

#include "base/choices.h"
#include "base/text.h"
#include "symbols/label.h"
#include "symbols/mangling.h"

enum fit { FIT_NONE, FIT_PART, FIT_UNQUALIFIED, FIT_BARE, FIT_EXACT };

struct candidate {
	uint32_t function;
	enum fit fit;
	uint64_t amount;
};

TAGGED_ARRAY(candidates, struct candidate);

/* @name is demangled. */
static enum fit fit_of_text(const char *name, const char *word)
{
	size_t length = strlen(word);

	if (!strcmp(name, word))
		return FIT_EXACT;
	if (!strncmp(name, word, length) && name[length] == '(')
		return FIT_BARE;
	return strcasestr(name, word) ? FIT_PART : FIT_NONE;
}

/* Matches one of the symbols in a label. A name without its qualifier fits all that share it. */
static enum fit fit_of_part(const char *symbol, const char *qualifier, bool folded,
			    const char *word)
{
	char __autofree *plain = label_qualify(symbol, "");
	char __autofree *qualified = label_qualify(symbol, qualifier);
	enum fit fit = fit_of_text(plain, word);

	if ((folded && !strcmp(qualified, word)) ||
	    (symbol_is_mangled(symbol) && !strcmp(symbol, word)))
		return FIT_EXACT;
	return fit == FIT_EXACT ? FIT_BARE : fit;
}

/* "Class.method" and "method" both fit "package.Class.method". */
static enum fit fit_of_script(const char *symbol, const char *word)
{
	size_t length = strlen(symbol), ending = strlen(word);

	if (!strcmp(symbol, word))
		return FIT_BARE;
	if (length > ending && ends_with(symbol, word) && symbol[length - ending - 1] == '.')
		return FIT_UNQUALIFIED;
	return FIT_NONE;
}

static enum fit fit_of_name(struct profile *profile, uint32_t function, const char *word)
{
	const struct profile_function *item = &profile->functions.items[function];
	enum fit fit, best = fit_of_text(profile_function_name(profile, function), word);
	const char *others = item->others, *qualifier;
	char *name;

	if (!item->symbol)
		return best;
	if (item->is_script) {
		fit = fit_of_script(item->symbol, word) ?: fit_of_script(item->name, word);
		return MAX(best, fit);
	}
	if (!item->detail && !item->nr_others)
		return strcmp(item->symbol, word) ? best : FIT_EXACT;
	fit = fit_of_part(item->symbol, item->detail ? item->origin : "", item->nr_others, word);
	best = MAX(best, fit);
	while ((name = label_next_other(&others, &qualifier))) {
		fit = fit_of_part(name, qualifier, true, word);
		best = MAX(best, fit);
		free(name);
	}
	return best;
}

static bool is_called(const struct profile_object *object, const char *word)
{
	return !strcmp(word, object->name) || !strcmp(word, object->path) ||
	       (object->is_script && !strcmp(word, lbasename(object->name)));
}

static enum fit fit_of(struct profile *profile, uint32_t function, const char *word)
{
	const struct profile_object *object =
		&profile->objects.items[profile->functions.items[function].object];
	enum fit best = fit_of_name(profile, function, word);

	/* Every Python runs site's main(), which is not the one that a user means. */
	if (best == FIT_EXACT && object->is_script && !strncmp(object->path, "<frozen ", 8))
		best = FIT_BARE;
	for (const char *at = strchr(word, '@'); at; at = strchr(at + 1, '@')) {
		char __autofree *name = xstrndup(word, (size_t)(at - word));
		enum fit fit = fit_of_name(profile, function, name);

		if (fit && !is_called(object, at + 1))
			fit = FIT_PART;
		best = fit > best ? fit : best;
	}
	return best;
}

static int compare_ranks(const struct candidate *a, const struct candidate *b)
{
	return compare_u64(b->fit, a->fit) ?: !a->amount - !b->amount;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare_ranks(a, b) ?: compare_u64(b->amount, a->amount) ?:
	       compare_u64(a->function, b->function);
}

/* Adds @function to @choices, with @MODULE if that is needed to tell it from the rest of @list. */
static void offer(struct choices *choices, struct profile *profile, const struct candidates *list,
		  uint32_t function)
{
	const struct profile_function *item = &profile->functions.items[function];
	const struct profile_object *object = &profile->objects.items[item->object];
	const char *name = profile_function_name(profile, function), *module = NULL;
	char __autofree *text = NULL;

	for (size_t i = 0; i < list->count; i++) {
		uint32_t other = list->items[i].function;

		if (other == function || strcmp(profile_function_name(profile, other), name) != 0)
			continue;
		if (!strcmp(profile_function_module(profile, other), object->name))
			module = object->path;
		else if (!module)
			module = object->name;
	}
	text = concat(name, module ? "@" : NULL, module, NULL);
	choices_add(choices, text);
}

/* Whether @word may name an inlined function. A mangled name contains the plain one. */
static bool may_be_inlined(const struct profile *profile, const char *word)
{
	for (size_t i = 0; i < profile->lines.count && !profile->inlined; i++) {
		const char *symbol = profile->lines.items[i].symbol;

		if (!strcmp(symbol, word) || (!strncmp(symbol, "_Z", 2) && strstr(symbol, word)))
			return symbol[0];
	}
	return false;
}

static int refuse(struct profile *profile, const char *word, const struct candidates *list,
		  size_t equals, struct error *err)
{
	enum fit fit = list->count ? list->items[0].fit : FIT_NONE;
	struct choices choices = {};
	char __autofree *names = NULL;

	for (size_t i = 0; i < equals && i <= CHOICES_SHOWN; i++)
		offer(&choices, profile, list, list->items[i].function);
	names = choices_join(&choices);
	if (fit > FIT_PART)
		error_set(err, STATUS_FAILED, "%s can mean %zu functions: %s. Name one of them.",
			  quoted(word), equals, names);
	else if (may_be_inlined(profile, word))
		error_set(err, STATUS_FAILED,
			  "no sampled function is named %s, but for inlined ones. Add -inline.",
			  quoted(word));
	else if (fit == FIT_PART)
		error_set(err, STATUS_FAILED, "no sampled function is named %s. Like it: %s.",
			  quoted(word), names);
	else
		error_set(err, STATUS_FAILED,
			  "no sampled function is named %s. The busiest: %s. 'sep -report hotspots' lists all.",
			  quoted(word), names);
	return -1;
}

int find_function(struct profile *profile, const char *word, const uint64_t *amounts,
		  uint32_t *function, struct error *err)
{
	struct candidates __autofree list = {};
	size_t equals = 0;

	for (uint32_t i = 0; i < profile->functions.count; i++) {
		struct candidate candidate = { i, fit_of(profile, i, word), amounts[i] };

		if (!profile_is_label(profile, i) && (candidate.amount || candidate.fit > FIT_PART))
			*array_push(&list) = candidate;
	}
	array_sort(list.items, list.count, sizeof(*list.items), compare_candidates);
	while (equals < list.count && !compare_ranks(&list.items[0], &list.items[equals]))
		equals++;
	if (equals != 1 || list.items[0].fit <= FIT_PART)
		return refuse(profile, word, &list, equals, err);
	*function = list.items[0].function;
	return 0;
}

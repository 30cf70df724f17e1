// SPDX-License-Identifier: GPL-2.0
/* Finds the function that a name on the command line means. */
#include "profile/functions.h"

#include <sys/param.h>

#include "base/distance.h"
#include "base/log.h"
#include "base/text.h"
#include "symbols/label.h"
#include "symbols/mangling.h"

#define MAX_LISTED	8
#define MAX_PATTERN	4096	/* bytes; a longer word must be a name as it is printed */
#define FAR		SIZE_MAX

enum fit {
	FIT_NONE,
	FIT_ANYWHERE,
	FIT_WILDCARDS,
	FIT_ANY_CASE,
	FIT_TAIL,
	FIT_WHOLE,
	FIT_BARE,	/* it lacks only its parameters or its label */
	FIT_SHORTENED,
	FIT_EXACT,
};

struct candidate {
	uint32_t function;
	enum fit fit;
	bool is_cold;
	size_t distance;	/* of one that does not fit */
	uint64_t amount;
};

TAGGED_ARRAY(candidates, struct candidate);

static enum fit fit_of_pattern(const struct name_syntax *name, const char *word)
{
	bool is_wild = strpbrk(word, "*?");

	if (strlen(word) > MAX_PATTERN ||
	    !name_match(name, word, is_wild ? MATCH_ANYWHERE : MATCH_ANY_CASE))
		return FIT_NONE;
	if (name_match(name, word, MATCH_WHOLE))
		return FIT_WHOLE;
	if (name_match(name, word, MATCH_TAIL))
		return FIT_TAIL;
	if (name_match(name, word, MATCH_ANY_CASE))
		return FIT_ANY_CASE;
	return name_match(name, word, MATCH_WILDCARDS) ? FIT_WILDCARDS : FIT_ANYWHERE;
}

/* The cold part of a function is found by the function's name only if there is no other part. */
static void try_text(struct candidate *candidate, const char *text, const char *word)
{
	char __autofree *escaped = text_escape(text);
	struct name_syntax __cleanup(name_free) name;
	size_t length = strlen(word);
	enum fit fit;

	name_parse(&name, escaped);
	if (!strncmp(escaped, word, length) &&
	    (!escaped[length] || escaped[length] == '(' || length == name.ending))
		fit = FIT_BARE;
	else
		fit = fit_of_pattern(&name, word);
	if (name.is_cold && !strstr(word, "cold") && fit >= FIT_ANY_CASE) {
		candidate->is_cold = true;
		fit = MIN(fit, FIT_TAIL);
	}
	candidate->fit = MAX(candidate->fit, fit);
}

/* One of the names of folded code. */
static void try_part(struct candidate *candidate, const char *symbol, const char *qualifier,
		     const char *word)
{
	char __autofree *label = label_qualify(symbol, qualifier);

	try_text(candidate, label, word);
	if (!strcmp(label, word) || (symbol_is_mangled(symbol) && !strcmp(symbol, word)))
		candidate->fit = FIT_EXACT;
}

static void try_parts(struct candidate *candidate, const struct profile_function *item,
		      const char *word)
{
	const char *others = item->others, *qualifier;
	char *name;

	try_part(candidate, item->symbol, item->detail ? item->origin : "", word);
	while ((name = label_next_other(&others, &qualifier))) {
		try_part(candidate, name, qualifier, word);
		free(name);
	}
}

static void try_name(struct candidate *candidate, struct profile *profile, const char *word)
{
	const struct profile_function *item = &profile->functions.items[candidate->function];
	const char *name = profile_function_name(profile, candidate->function);
	char __autofree *escaped = text_escape(name);

	if (!strcmp(escaped, word) ||
	    (item->symbol && !item->is_script && symbol_is_mangled(item->symbol) &&
	     !strcmp(item->symbol, word)))
		candidate->fit = FIT_EXACT;
	else if (name_shortens_to(escaped, word))
		candidate->fit = MAX(candidate->fit, FIT_SHORTENED);
	else if (item->symbol && item->nr_others)
		try_parts(candidate, item, word);
	else
		try_text(candidate, name, word);
	/* "sum" is the bare name of the instance "sum<u8>". */
	if (item->detail && !item->nr_others && candidate->fit == FIT_WHOLE) {
		char __autofree *plain = label_qualify(item->symbol, "");

		try_text(candidate, plain, word);
	}
}

static bool is_called(const struct profile_object *object, const char *word)
{
	char __autofree *name = text_escape(object->name);
	char __autofree *path = text_escape(object->path);
	char __autofree *bracketed = concat("[", word, "]", NULL);

	return name_shortens_to(name, word) || name_shortens_to(path, word) ||
	       !strcmp(bracketed, name) || (object->is_script && !strcmp(word, lbasename(name)));
}

/* Tries each way to read @word as a name, @separator and a module. */
static void try_in_module(struct candidate *candidate, struct profile *profile,
			  const struct profile_object *object, const char *word,
			  const char *separator)
{
	for (const char *at = strstr(word, separator); at; at = strstr(at + 1, separator)) {
		char __autofree *name = xstrndup(word, (size_t)(at - word));

		if (name[0] && is_called(object, at + strlen(separator)))
			try_name(candidate, profile, name);
	}
}

static void try_function(struct candidate *candidate, struct profile *profile, const char *word)
{
	const struct profile_object *object =
		&profile->objects.items[profile->functions.items[candidate->function].object];

	try_name(candidate, profile, word);
	/* Every Python runs site's main(), which is not the one that a user means. */
	if (candidate->fit == FIT_EXACT && object->is_script &&
	    !strncmp(object->path, "<frozen ", 8))
		candidate->fit = FIT_BARE;
	try_in_module(candidate, profile, object, word, "@");
	try_in_module(candidate, profile, object, word, " in ");
}

static int compare_ranks(const struct candidate *a, const struct candidate *b)
{
	return compare_u64(b->fit, a->fit) ?: !a->amount - !b->amount ?: a->is_cold - b->is_cold;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare_u64(a->distance, b->distance) ?: compare_ranks(a, b) ?:
	       compare_u64(b->amount, a->amount) ?: compare_u64(a->function, b->function);
}

/* Sets @list to the functions that fit best, the busiest first. */
static void find_best(struct candidates *list, struct profile *profile, const char *word,
		      const uint64_t *amounts)
{
	size_t equals = 0;

	list->count = 0;
	for (uint32_t i = 0; word[0] && i < profile->cut_function; i++) {
		struct candidate candidate = { .function = i, .amount = amounts[i] };

		try_function(&candidate, profile, word);
		if (candidate.fit)
			*array_push(list) = candidate;
	}
	array_sort(list->items, list->count, sizeof(*list->items), compare_candidates);
	while (equals < list->count && !compare_ranks(&list->items[0], &list->items[equals]))
		equals++;
	list->count = equals;
}

/* People write "main()", and waits prints "main (app.c:12)". Such a line is not part of a label. */
static void find_undecorated(struct candidates *list, struct profile *profile, const char *word,
			     const uint64_t *amounts)
{
	const char *last = strrchr(word, '(');
	bool has_line = last && last > word && last[-1] == ' ' && strchr(last, ':');
	char __autofree *name = NULL;

	if (!has_line && !ends_with(word, "()"))
		return;
	name = xstrndup(word, (size_t)(last - word) - has_line);
	find_best(list, profile, name, amounts);
	if (has_line && list->count == 1 && list->items[0].fit < FIT_SHORTENED &&
	    profile->functions.items[list->items[0].function].detail)
		list->count = 0;
}

/* The function's own name, without scopes or arguments. To be freed. */
static char *own_name(const char *text)
{
	struct name_syntax __cleanup(name_free) name;

	name_parse(&name, text);
	return xstrndup(text + name.own, name.own_end - name.own);
}

/* Of @name from a word whose own name is @typed. One that only contains that comes last. */
static size_t distance_from(const char *name, const char *typed)
{
	char __autofree *own = own_name(name);
	size_t most = MIN(strlen(typed) / 3, 3), distance = edit_distance(typed, own, most);

	if (distance <= most)
		return distance;
	if (strcasestr(own, typed))
		return most + 1;
	return strcasestr(name, typed) ? most + 2 : FAR;
}

/* Sets @list to the functions that are like @word or, if none is, to all. */
static void find_nearest(struct candidates *list, struct profile *profile, const char *word,
			 const uint64_t *amounts)
{
	char __autofree *name = xstrndup(word, strcspn(word, "@"));
	char __autofree *typed = own_name(name + strspn(name, "*"));
	size_t near = 0;

	typed[strcspn(typed, "*")] = '\0';
	for (uint32_t i = 0; i < profile->cut_function; i++) {
		size_t distance = typed[0] ?
				  distance_from(profile_function_name(profile, i), typed) : FAR;

		if (amounts[i] || (distance != FAR && distance <= 1))
			*array_push(list) = (struct candidate){
				.function = i, .distance = distance, .amount = amounts[i] };
	}
	array_sort(list->items, list->count, sizeof(*list->items), compare_candidates);
	while (near < list->count && list->items[near].distance != FAR)
		near++;
	list->count = near ?: list->count;
}

/* What must follow the name of @function and an @ to tell it from its namesakes, or NULL. */
static const char *telling_module(struct profile *profile, uint32_t function)
{
	const struct profile_function *item = &profile->functions.items[function];
	const struct profile_object *object = &profile->objects.items[item->object];
	const char *name = profile_function_name(profile, function), *module = NULL;

	for (uint32_t other = 0; other < profile->cut_function; other++) {
		if (other == function || strcmp(profile_function_name(profile, other), name) != 0)
			continue;
		if (!strcmp(lbasename(profile_function_module(profile, other)), object->name))
			return object->path;
		module = object->name;
	}
	return module;
}

void function_names_add(struct name_set *set, void *context)
{
	struct profile *profile = context;

	for (uint32_t i = 0; i < profile->cut_function; i++)
		name_set_add(set, profile_function_name(profile, i));
}

/* A line for each of the first few, as a word for a shell that finds it. To be freed. */
static char *list_lines(struct profile *profile, const struct candidates *list, bool counts_rest)
{
	struct name_set __cleanup(name_set_free) set = { .fill = function_names_add,
							 .context = profile };
	char *lines = xstrdup(list->count ? "" : " none.");

	for (size_t i = 0; i < MIN(list->count, MAX_LISTED); i++) {
		uint32_t function = list->items[i].function;
		const char *module = telling_module(profile, function);
		char __autofree *name = text_escape(profile_function_name(profile, function));
		char __autofree *brief = name_shorten(&set, name, NAME_ROOM);
		char __autofree *whole = concat(brief, module ? "@" : NULL, module, NULL);
		char __autofree *escaped = text_escape(whole);
		char __autofree *word = text_for_shell(escaped);

		text_append(&lines, "\n  ", "%s", word);
	}
	if (counts_rest && list->count > MAX_LISTED)
		text_append(&lines, "\n  ", "and %zu more", list->count - MAX_LISTED);
	return lines;
}

/* Whether @word names a function that is only there with -inline. */
static bool is_inlined(const struct profile *profile, const char *word)
{
	struct idmap __cleanup(idmap_free) seen = {};
	struct candidate candidate = {};

	for (size_t i = 0; i < profile->lines.count && !profile->inlined && !candidate.fit; i++) {
		const char *symbol = profile->lines.items[i].symbol;

		if (word[0] && symbol[0] && idmap_add_text(&seen, symbol))
			try_part(&candidate, symbol, "", word);
	}
	return candidate.fit;
}

static int refuse(struct profile *profile, const char *word, struct candidates *list,
		  const uint64_t *amounts, struct error *err)
{
	bool is_ambiguous = list->count;
	char __autofree *lines = NULL;

	if (!is_ambiguous && is_inlined(profile, word))
		return error_set(err, STATUS_FAILED,
				 "no sampled function is named %s, but for inlined ones. Add -inline.",
				 quoted(word));
	if (!is_ambiguous)
		find_nearest(list, profile, word, amounts);
	lines = list_lines(profile, list, is_ambiguous);
	if (is_ambiguous)
		return error_set(err, STATUS_FAILED,
				 "%s can mean %zu functions. Name one of them, the busiest first:%s",
				 quoted(word), list->count, lines);
	if (list->count && list->items[0].distance != FAR)
		return error_set(err, STATUS_FAILED, "no sampled function is named %s. Like it:%s",
				 quoted(word), lines);
	return error_set(err, STATUS_FAILED,
			 "no sampled function is named %s. 'sep -report hotspots' lists all. Among them:%s",
			 quoted(word), lines);
}

bool find_functions(struct profile *profile, const char *word, bool *found)
{
	uint64_t __autofree *amounts = xcalloc(profile->functions.count, sizeof(*amounts));
	char __autofree *escaped = text_escape(word);
	struct candidates __autofree list = {};

	find_best(&list, profile, escaped, amounts);
	if (!list.count)
		find_undecorated(&list, profile, escaped, amounts);
	array_for_each(candidate, &list)
		found[candidate->function] = true;
	return list.count;
}

int refuse_function(struct profile *profile, const char *word, struct error *err)
{
	uint64_t __autofree *alike = xcalloc(profile->functions.count, sizeof(*alike));
	char __autofree *escaped = text_escape(word);
	struct candidates __autofree list = {};

	for (size_t i = 0; i < profile->functions.count; i++)
		alike[i] = 1;
	return refuse(profile, escaped, &list, alike, err);
}

int find_function(struct profile *profile, const char *word, const uint64_t *amounts,
		  uint32_t *function, struct error *err)
{
	char __autofree *escaped = text_escape(word);
	struct candidates __autofree list = {};

	find_best(&list, profile, escaped, amounts);
	if (!list.count)
		find_undecorated(&list, profile, escaped, amounts);
	log_debug("%zu functions fit %s best", list.count, quoted(word));
	if (list.count != 1)
		return refuse(profile, escaped, &list, amounts, err);
	*function = list.items[0].function;
	return 0;
}

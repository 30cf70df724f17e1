// SPDX-License-Identifier: GPL-2.0
/* Makes a loaded profile ready for reports: symbolizes what is missing, and finds its functions. */
#include "profile/functions.h"
#include "profile/missing_symbols.h"
#include "profile/stack.h"
#include "profile/symbolize.h"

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
	const struct tb7_symbol __autofree **order = xcalloc(count, size);
	typeof(profile->symbols) sorted = {};

	for (size_t i = 0; i < count; i++)
		order[i] = &profile->symbols.items[i];
	array_sort(order, count, size, compare_rows);
	for (size_t i = 0; i < count; i++) {
		if (i + 1 == count || compare_symbols(order[i], order[i + 1]))
			*array_push(&sorted) = *order[i];
	}
	free(profile->symbols.items);
	profile->symbols = sorted;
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

void profile_group(struct profile *profile)
{
	profile->main_event = first_sampled_event(profile);
	sort_symbols(profile);
	functions_group(profile, profile->inlined);
}

/* Symbols that were put off, or that @search_dirs supply, go into memory alone. */
static void symbolize_missing(struct profile *profile, const char *const *search_dirs)
{
	bool retry = search_dirs && *search_dirs;

	if (retry || symbolization_was_deferred(profile))
		symbolize_again(profile, NULL, &(struct symbolizer){
			.late = true, .only_untried = !retry, .search_dirs = search_dirs });
}

void profile_complete_symbols(struct profile *profile, const char *const *search_dirs)
{
	symbolize_missing(profile, search_dirs);
	sort_symbols(profile);
}

struct profile *profile_open_with(int fd, const char *path, const char *const *search_dirs,
				  bool inlined, struct error *err)
{
	struct profile *profile = profile_load(fd, path, err);

	if (!profile)
		return NULL;
	profile->inlined = inlined;
	symbolize_missing(profile, search_dirs);
	profile_group(profile);
	return profile;
}

struct profile *profile_open(int fd, const char *path, struct error *err)
{
	return profile_open_with(fd, path, NULL, false, err);
}

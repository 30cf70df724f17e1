// SPDX-License-Identifier: GPL-2.0
#include "profile/profile.h"

#include "profile/functions.h"
#include "profile/names.h"
#include "profile/namesakes.h"
#include "profile/stack.h"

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
	functions_group(profile, profile->inlined);
	return profile;
}

struct profile *profile_open(int fd, const char *path, struct error *err)
{
	return profile_open_with(fd, path, &(struct profile_options){}, err);
}

const char *profile_function_name(struct profile *profile, uint32_t function)
{
	struct profile_function *item = &profile->functions.items[function];
	char *label;

	if (!item->symbol)
		return "[unknown]";
	if (!item->name) {
		label = function_label_with(item, item->detail);
		item->name = strcmp(label, item->symbol) ? profile_keep(profile, label) :
							   item->symbol;
		free(label);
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

// SPDX-License-Identifier: GPL-2.0
#include "report/columns.h"

#include <fnmatch.h>

#include "base/text.h"

#define ANY_CASE (FNM_EXTMATCH | FNM_CASEFOLD)

/* Patterns for names, mostly VTune's, and for the titles and keys that they stand for. */
static const struct {
	const char *theirs, *ours;
	bool is_main;		/* it is also the column of the main event */
} synonyms[] = {
	{ "@(cpu|effective) time*:total", "total?(_*)", false },
	{ "@(cpu|effective) time?(:effective time)?(:self)", "@(self|percent|samples)", true },
	{ "samples", "samples", true },
	{ "total", "total?(_*)", false },
	{ "self", "@(self|percent)", false },
	{ "clockticks?(:self)", "@(cycles|CPU_CLK_UNHALTED.THREAD)", false },
	{ "instructions retired?(:self)", "@(instructions|INST_RETIRED.ANY)", false },
	{ "function (full)", "function", false },
	{ "source file", "file", false },
	{ "source line", "line", false },
};

struct sorting {
	const struct grid_cells *cells;
	size_t width;
	bool descending;

	ARRAY(size_t) keys;
};

static bool fits(const struct view *view, const char *word, const char *name)
{
	const char *colon = strchr(word, ':');

	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++)
		if (!fnmatch(synonyms[i].theirs, word, ANY_CASE))
			return !fnmatch(synonyms[i].ours, name, ANY_CASE) ||
			       (synonyms[i].is_main &&
				!strcmp(name, profile_event_name(view->profile)));
	/* As in "Hardware Event Count:INST_RETIRED.ANY:Self". */
	if (colon && !fnmatch("hardware event?( sample) count:*", word, ANY_CASE)) {
		char __autofree *event = xstrndup(colon + 1, strcspn(colon + 1, ":"));

		return strcasestr(name, event);
	}
	return strcasestr(name, word);
}

bool columns_include(const struct view *view, const char *name)
{
	for (const char *const *word = view->columns; *word; word++)
		if (fits(view, *word, name))
			return true;
	return false;
}

/* The column that is called @word, or else the first that fits it, or else titles->count. */
static size_t find_column(const struct view *view, const struct grid_cells *titles,
			  const char *word)
{
	size_t first = titles->count;

	for (size_t i = titles->count; i--;) {
		if (!strcasecmp(titles->items[i].text, word))
			return i;
		if (fits(view, word, titles->items[i].text))
			first = i;
	}
	return first;
}

static void warn_of(struct view *view, const struct grid_cells *titles, const char *word)
{
	char __autofree *list = NULL;

	array_for_each(title, titles)
		if (title->text[0])
			text_append(&list, ", ", "%s", title->text);
	view_warn(view, "no_column", "no column is called %s, so that was left out. There are %s.",
		  quoted(word), list ?: "none");
}

bool columns_check(struct view *view, const struct grid_cells *titles)
{
	bool found = false;

	for (const char *const *word = view->columns; *word; word++)
		if (find_column(view, titles, *word) == titles->count)
			warn_of(view, titles, *word);
	array_for_each(title, titles)
		found |= title->is_number && columns_include(view, title->text);
	return found;
}

/* Text has commas between the thousands, and units. */
static long double number_in(const char *text)
{
	char plain[64] = "";

	for (size_t length = 0; *text && length + 1 < sizeof(plain); text++)
		if (*text != ',')
			plain[length++] = *text;
	return strtold(plain, NULL);
}

static int compare_cells(const struct grid_cell *a, const struct grid_cell *b)
{
	long double difference;

	if (!a->is_number)
		return strcmp(a->text, b->text);
	difference = number_in(a->text) - number_in(b->text);
	return (difference > 0) - (difference < 0);
}

/* The rows came largest first, which settles those whose rounded figures are equal. */
static int compare_rows(const void *left, const void *right, void *context)
{
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	const struct sorting *sorting = context;
	const struct grid_cell *cells = sorting->cells->items;
	int order = 0;

	for (size_t i = 0; i < sorting->keys.count && !order; i++)
		order = compare_cells(&cells[a * sorting->width + sorting->keys.items[i]],
				      &cells[b * sorting->width + sorting->keys.items[i]]);
	order = order ?: compare_u64(b, a);
	return sorting->descending ? -order : order;
}

size_t *columns_sort(struct view *view, const struct grid_cells *titles,
		     const struct grid_cells *cells, size_t count)
{
	struct sorting sorting = { cells, titles->count, view->sort_descending, {} };
	size_t *order = xcalloc(count, sizeof(*order));

	for (const char *const *word = view->sort_by; *word; word++) {
		size_t column = find_column(view, titles, *word);

		if (column == titles->count)
			warn_of(view, titles, *word);
		else
			*array_push(&sorting.keys) = column;
	}
	for (size_t i = 0; i < count; i++)
		order[i] = i;
	if (sorting.keys.count)
		qsort_r(order, count, sizeof(*order), compare_rows, &sorting);
	free(sorting.keys.items);
	return order;
}

// SPDX-License-Identifier: GPL-2.0
#include "collect/top/table.h"

#include <sys/param.h>

#include "base/terminal.h"
#include "base/text.h"
#include "base/varargs.h"
#include "collect/top/symbol_cache.h"
#include "format/grid.h"
#include "profile/histogram.h"

#define BOLD		"\033[1m"
#define PLAIN		"\033[0m"
#define MODULE_WIDTH	24
#define FIGURES_WIDTH	22	/* of a row, but for its module and function */

struct function_count {
	uint64_t samples;
	uint32_t function;
};

static int compare_counts(const void *left, const void *right)
{
	const struct function_count *a = left, *b = right;

	return compare_u64(b->samples, a->samples) ?: compare_u64(a->function, b->function);
}

void top_table_fill(struct top_table *table, const struct top_histogram *histogram, size_t limit)
{
	struct profile *profile = histogram->profile;
	size_t nr_functions = profile->functions.count;
	struct function_count __autofree *counts = xcalloc(nr_functions, sizeof(*counts));

	table->samples = histogram->ended.samples;
	table->idle = histogram->ended.idle;
	for (size_t i = 0; i < histogram->ended.hits.count; i++) {
		const struct top_location *hit = &histogram->ended.hits.items[i];
		uint32_t function = profile->locations.items[i + 1].function;

		counts[function].function = function;
		if (!symbol_cache_lacks(histogram, hit))
			counts[function].samples += hit->samples;
	}
	array_sort(counts, nr_functions, sizeof(*counts), compare_counts);
	for (size_t i = 0; i < MIN(limit, nr_functions) && counts[i].samples; i++)
		*array_push(&table->rows) = (struct top_row){
			counts[i].samples,
			text_escape(profile_function_module(profile, counts[i].function)),
			text_escape(profile_function_name(profile, counts[i].function)),
			profile_is_script(profile, counts[i].function),
		};
}

__attribute__((format(printf, 4, 5)))
static void put_line(FILE *out, size_t columns, bool bold, const char *format, ...)
{
	char __autofree *raw = format_varargs(format);
	char __autofree *line = text_escape(raw);

	fprintf(out, "%s%.*s%s\n", bold ? BOLD : "", (int)terminal_fit(line, columns ?: SIZE_MAX),
		line, bold ? PLAIN : "");
}

static size_t module_width(size_t columns)
{
	return columns ? MIN(columns / 4, MODULE_WIDTH) : MODULE_WIDTH;
}

static void put_row(const struct top_row *row, uint64_t whole, size_t columns,
		    struct name_set *names, FILE *out)
{
	size_t width = module_width(columns);
	char __autofree *module =
		xstrndup(row->module, terminal_fit(row->module, columns ? width : SIZE_MAX));
	size_t room = columns ? columns - MIN(columns, FIGURES_WIDTH + width) : NAME_ROOM;
	enum text_kind kind = row->is_script ? TEXT_SCRIPT_FUNCTION : TEXT_FUNCTION;
	char __autofree *shortened = room > strlen(ELLIPSIS) ?
				     ellipsize(row->function, room, kind, names) : NULL;

	put_line(out, columns, false, "%6.2f%%  %9s  %s%*s  %s",
		 histogram_percent(row->samples, whole), with_commas(row->samples), module,
		 (int)(width - MIN(terminal_width(module), width)), "",
		 shortened ?: row->function);
}

void top_table_write(const struct top_table *table, const struct profile *profile,
		     const struct top_style *style, FILE *out)
{
	size_t rows = MIN(style->rows, table->rows.count), head = 2;
	struct name_set __cleanup(name_set_free) names = {};

	put_line(out, style->columns, false, "%.1f s: %s samples of %s in %.1f s, %s idle, %s lost",
		 table->interval.end, with_commas(table->samples), profile_event_name(profile),
		 table->interval.length, with_commas(table->idle),
		 with_commas(table->interval.lost));
	/* A screen hides what was said on stderr. */
	for (size_t i = 0; style->lines && i < profile->notices.count; i++, head++)
		put_line(out, style->columns, false, "%s", profile->notices.items[i].text);
	put_line(out, style->columns, style->bold, "%7s  %9s  %-*s  %s", "Percent", "Samples",
		 (int)module_width(style->columns), "Module", "Function");
	if (style->lines)
		rows = MIN(rows, style->lines - MIN(head, style->lines));
	array_for_each(row, &table->rows)
		name_set_add(&names, row->function);
	for (size_t i = 0; i < rows; i++)
		put_row(&table->rows.items[i], table->samples, style->columns, &names, out);
}

void top_table_free(struct top_table *table)
{
	array_for_each(row, &table->rows) {
		free(row->module);
		free(row->function);
	}
	free(table->rows.items);
	*table = (struct top_table){};
}

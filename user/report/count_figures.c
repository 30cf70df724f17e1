// SPDX-License-Identifier: GPL-2.0
#include "report/count_figures.h"

#include <math.h>
#include <sys/param.h>

#include "base/text.h"

/* At least @digits of them are significant, since some metrics are rates far below 1. */
static int decimals_for(double value, int least, int digits)
{
	if (!isfinite(value) || value == 0)
		return least;
	return MIN(MAX(digits - 1 - (int)floor(log10(fabs(value))), least), 12);
}

static const char *name_of(const struct metric_figure *figure)
{
	return figure->formula ? formula_text(figure->formula->name) : "";
}

static const char *unit_of(const struct metric_figure *figure)
{
	return figure && figure->formula ? formula_text(figure->formula->unit) : "";
}

void table_figure_value(struct table *table, const struct metric_figure *figure)
{
	table_real(table, "value", NULL, figure->value, decimals_for(figure->value, 6, 6), "");
}

void table_figure_details(struct table *table, const struct metric_figure *figure)
{
	bool has_value = figure && !isnan(figure->value);

	table_text(table, "unit", NULL, unit_of(figure));
	table_json(table, "over_threshold",
		   has_value && figure->verdict != VERDICT_UNKNOWN ?
		   json_boolean(figure->verdict == VERDICT_OVER) : json_null());
	table_real(table, "running_percent", NULL, has_value ? 100 * figure->running : NAN, 2, "");
	table_json(table, "together", has_value ? json_boolean(figure->together) : json_null());
	table_json(table, "missing",
		   figure && figure->missing ? json_of_text(figure->missing) : json_null());
}

static void put_value(struct table *table, const char *title, const struct metric_figure *figure)
{
	bool is_share = *unit_of(figure) == '%';
	double value = figure->value;

	if (fabs(value) >= 1000 && value > 0 && !is_share)
		table_count(table, NULL, title, count_round(value));
	else
		table_real(table, NULL, title, value, is_share ? 1 : decimals_for(value, 2, 3),
			   is_share ? "%" : "");
}

/* How many of its ancestors stand above it, each right above its children. */
static int depth_of(const struct metric_figures *figures, const struct metric_figure *figure)
{
	const struct metric_figure *above = figure;

	while (figure->formula && above != figures->items) {
		above--;
		if (above->core != figure->core || !above->formula->level)
			break;
		if (above->formula->level < figure->formula->level)
			return above->formula->name == figure->formula->parent ?
			       depth_of(figures, above) + 1 : 0;
	}
	return 0;
}

static void put_run(struct table *table, const void *row)
{
	const struct count_figures *figures = table->context;
	const struct metric_figure *figure = row;
	const char *unit = unit_of(figure);
	char __autofree *name = xasprintf("%*s%s", 2 * depth_of(&figures->run, figure), "",
					  name_of(figure));
	char __autofree *note = figure->missing ? xstrdup(figure->missing) : NULL;
	bool has_units = false, has_notes = false, is_multiplexed = false;

	array_for_each(other, &figures->run) {
		has_units |= *unit_of(other) && *unit_of(other) != '%';
		has_notes |= other->missing || other->verdict == VERDICT_OVER || !other->together;
		is_multiplexed |= !other->missing && other->running < 1;
	}
	if (figure->verdict == VERDICT_OVER)
		text_append(&note, "; ", "over its threshold");
	if (!figure->missing && !figure->together)
		text_append(&note, "; ", "events counted apart");
	put_value(table, "Value", figure);
	table_text(table, NULL, has_units ? "Unit" : NULL, *unit == '%' ? "" : unit);
	table_real(table, NULL, is_multiplexed ? "Counted" : NULL,
		   figure->missing ? NAN : 100 * figure->running, 2, "%");
	table_core(table, figure->core ?: "");
	table_text(table, NULL, "Metric", name);
	table_text(table, NULL, has_notes ? "Note" : NULL, note ?: "");
}

struct table figures_run_table(struct count_figures *figures)
{
	return (struct table){
		TABLE_ROWS(figures->run), .put = put_run, .context = figures, .whole = true
	};
}

static void put_interval(struct table *table, const void *row)
{
	const struct metric_figure *figure = row;

	table_real(table, "start", NULL, figure->start, 6, "");
	table_real(table, "time", NULL, figure->end, 6, "");
	table_core(table, figure->core ?: "");
	table_text(table, "metric", NULL, name_of(figure));
	table_figure_value(table, figure);
	table_figure_details(table, figure);
}

/* A metric that the whole run lacks has no column. */
static void put_side_by_side(struct table *table, const void *row)
{
	const struct count_figures *figures = table->context;
	const struct metric_figure *figure = row;

	table_real(table, NULL, "Until", figure->end, 3, " s");
	array_for_each(whole, &figures->run) {
		char title[192];

		snprintf(title, sizeof(title), "%s%s%s", name_of(whole), *whole->core ? " on " : "",
			 whole->core);
		if (!whole->missing) {
			table_spread(table);
			put_value(table, title, figure);
		}
		figure++;
	}
}

struct table figures_interval_table(struct count_figures *figures, enum view_format format)
{
	size_t together = format == VIEW_TEXT ? MAX(figures->run.count, 1) : 1;

	return (struct table){
		.rows = figures->intervals.items, .count = figures->intervals.count / together,
		.row_size = together * sizeof(struct metric_figure),
		.put = format == VIEW_TEXT ? put_side_by_side : put_interval,
		.context = figures, .whole = true,
	};
}

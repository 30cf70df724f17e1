// SPDX-License-Identifier: GPL-2.0
/* The report diff: what changed in cost between runs, and whether that passes -fail-above. */
#include <math.h>

#include "base/text.h"
#include "report/diff_costs.h"
#include "report/kinds.h"
#include "report/table.h"

#define COST_SIZE 48
#define cost_text(diff, cost, sign) format_cost((char[COST_SIZE]) {}, diff, cost, sign)

static char *format_cost(char text[COST_SIZE], const struct diff *diff, double cost, bool with_sign)
{
	const char *sign = cost < 0 ? "-" : with_sign ? "+" : "";

	if (diff->basis == BASIS_SHARE)
		snprintf(text, COST_SIZE, "%s%.2f%%", sign, 100 * fabs(cost));
	else if (diff->is_time)
		snprintf(text, COST_SIZE, "%s%.3f s", sign, fabs(cost) / 1e9);
	else
		snprintf(text, COST_SIZE, "%s%s", sign, with_commas(count_round(fabs(cost))));
	return text;
}

static const char *verdict_of(const struct change *change)
{
	return !change->significant ? "noise" : change_size(change) > 0 ? "more" : "less";
}

/* NAN if the runs are of different events. */
static double comparable(const struct diff *diff, double value)
{
	return diff->basis == BASIS_SHARE ? NAN : value;
}

static double percent_of(const struct diff *diff, const struct change *change, enum side side)
{
	return 100 * change->costs[side].mean / diff->total.costs[side].mean;
}

static void put_cost(struct table *table, const char *title, double cost, bool with_sign)
{
	table_figure(table, title, cost_text(table->context, cost, with_sign));
}

static void put_change(struct table *table, const void *row)
{
	const struct diff *diff = table->context;
	const struct change *change = row;
	double before = percent_of(diff, change, BEFORE), after = percent_of(diff, change, AFTER);

	table_count(table, "before", NULL, change->costs[BEFORE].samples);
	table_count(table, "after", NULL, change->costs[AFTER].samples);
	table_real(table, "before_percent", NULL, before, 2, "");
	table_real(table, "after_percent", NULL, after, 2, "");
	table_real(table, "change", NULL, after - before, 2, "");
	table_json(table, "p_value", json_real(change->chance));
	table_flag(table, "significant", change->significant);
	put_cost(table, "Before", change->costs[BEFORE].mean, false);
	put_cost(table, "After", change->costs[AFTER].mean, false);
	table->grid.style = change->significant && change_size(change) > 0 ? GRID_HOT : GRID_PLAIN;
	put_cost(table, "Change", change_size(change), true);
	table->grid.style = GRID_PLAIN;
	table_real(table, "ratio", "Ratio", comparable(diff, change_ratio(change)), 2, "x");
	table_text(table, NULL, "Verdict", verdict_of(change));
	table_text(table, "module", "Module", change->module ?: "");
	table_name(table, "function", "Function", change->function ?: "", change->is_script);
	table_real(table, "before_cost", NULL, comparable(diff, change->costs[BEFORE].mean), 0, "");
	table_real(table, "after_cost", NULL, comparable(diff, change->costs[AFTER].mean), 0, "");
	table_text(table, "verdict", NULL, verdict_of(change));
}

static json_t *json_of_change(struct view *view, struct diff *diff, const struct change *change)
{
	json_auto_t *rows = table_rows_json(view, (struct table){
		TABLE_ROW(*change), .put = put_change, .context = diff, .whole = true,
	});

	return json_incref(json_array_get(rows, 0));
}

static json_t *describe_side(const struct view *view, const struct diff *diff, enum side side)
{
	const struct comparison *comparison = view->comparison;
	const struct view *first = &comparison->runs[side == BEFORE ? 0 : comparison->nr_before];
	size_t count = (size_t)diff->experiment.nr_runs[side];
	uint64_t samples = diff->total.costs[side].samples;
	char __autofree *others = count > 1 ? xasprintf(" and %zu more", count - 1) : NULL;
	json_t *paths = json_array();
	double seconds = 0;

	for (size_t i = 0; i < count; i++) {
		json_array_append_new(paths, json_of_text(first[i].path));
		seconds += first[i].gaps.duration - first[i].gaps.paused;
	}
	if (view->format == VIEW_TEXT)
		grid_paragraph(view->out, "%s %s%s, %s sample%s of %s in %.2f s",
			       side == BEFORE ? "Before:" : "After: ", first->path, others ?: "",
			       with_commas(samples), plural(samples),
			       profile_event_name(first->profile), seconds);
	return json_pack("{s:o,s:o,s:o,s:o}", "path", json_of_text(first->path),
			 "event", json_of_text(profile_event_name(first->profile)),
			 "samples", json_of_count(samples), "paths", paths);
}

/* "1.000 s to 3.000 s, +200.0%". To be freed. */
static char *growth_text(const struct diff *diff, const struct change *change)
{
	double nr_runs = diff->experiment.nr_runs[BEFORE] + diff->experiment.nr_runs[AFTER];
	char *text = xasprintf("%s to %s%s", cost_text(diff, change->costs[BEFORE].mean, false),
			       cost_text(diff, change->costs[AFTER].mean, false),
			       diff->basis == BASIS_SECOND ? " each second" :
			       nr_runs > 2 ? " a run" : "");

	if (change->costs[BEFORE].samples)
		text_append(&text, ", ", "%+.1f%%", 100 * (change_ratio(change) - 1));
	return text;
}

/* What -fail-above judges. To be freed. */
static char *subject_text(struct view *view, const struct diff *diff)
{
	if (!view->function)
		return xstrdup("the total");
	return concat(quoted(view_short_name(view, diff->named.function)),
		      diff->named_with_callees ? " with its callees" : "", NULL);
}

static void write_totals(struct view *view, const struct diff *diff)
{
	char __autofree *total = growth_text(diff, &diff->total);

	if (diff->basis != BASIS_SHARE)
		grid_paragraph(view->out, "Total:  %s: %s. Up to %.0f%% can be noise.", total,
			       verdict_of(&diff->total), 100 * (diff->noise - 1));
	if (view->function) {
		char __autofree *subject = subject_text(view, diff);
		char __autofree *named = growth_text(diff, &diff->named);

		grid_paragraph(view->out, "%s: %s: %s.", subject, named, verdict_of(&diff->named));
	}
	grid_paragraph(view->out, "Of %s function%s, %s changed by more than noise%s.",
		       with_commas(diff->changes.count), plural(diff->changes.count),
		       diff->nr_significant ? with_commas(diff->nr_significant) : "none",
		       view->by_total ? ", counting callees" : "");
	putc('\n', view->out);
}

#define ONE_RUN_ADVICE \
	"One run on each side does not show how much runs vary: give several, as in 'diff a1 a2 a3 -vs b1 b2 b3'."

static const char *advice_on_runs(const struct experiment *experiment)
{
	if (experiment->nr_runs[BEFORE] + experiment->nr_runs[AFTER] == 2)
		return ONE_RUN_ADVICE;
	return experiment->alternates ? "Give more runs, or longer ones." :
					"Give more runs, and let the two sides take turns.";
}

/* Sets the comparison's failure, or warns where a pass means little. */
static void apply_gate(struct view *view, const struct diff *diff)
{
	struct comparison *comparison = view->comparison;
	const struct change *change = view->function ? &diff->named : &diff->total;
	char __autofree *subject = subject_text(view, diff), *growth = growth_text(diff, change);
	double most = 1 + comparison->most_growth / 100;
	bool grew = change_ratio(change) > most;

	if (grew && change->significant)
		error_set(&comparison->failure, STATUS_GREW, "%s grew by more than %g%%: %s.%s%s",
			  subject, comparison->most_growth, growth,
			  comparison->nr_runs == 2 ? " " : "",
			  comparison->nr_runs == 2 ? advice_on_runs(&diff->experiment) : "");
	else if (grew)
		view_warn(view, "undecided",
			  "%s went from %s, which is over %g%% but can be noise, so it passes. %s",
			  subject, growth, comparison->most_growth,
			  advice_on_runs(&diff->experiment));
	else if (!change->costs[AFTER].samples)
		view_warn(view, "undecided",
			  "%s has no samples after, so it passes. Was it renamed or inlined?",
			  subject);
}

static json_t *write_head(struct view *view, struct diff *diff)
{
	json_t *head = json_object(), *total = json_null();

	json_object_set_new(head, "before", describe_side(view, diff, BEFORE));
	json_object_set_new(head, "after", describe_side(view, diff, AFTER));
	if (view->format == VIEW_TEXT)
		write_totals(view, diff);
	if (diff->basis != BASIS_SHARE) {
		total = json_of_change(view, diff, &diff->total);
		json_object_del(total, "module");
		json_object_del(total, "function");
		json_object_set_new(total, "noise_percent",
				    json_real(round(1e4 * (diff->noise - 1)) / 100));
	}
	json_object_set_new(head, "total", total);
	json_object_set_new(head, "per",
			    json_string(diff->basis == BASIS_SECOND ? "second" : "run"));
	if (view->function)
		json_object_set_new(head, "function", json_of_change(view, diff, &diff->named));
	if (view->comparison->gates)
		json_object_set_new(head, "failed", json_boolean(view->comparison->failure.status));
	return head;
}

static int write_measured(struct view *view, struct diff *diff, struct error *err)
{
	struct comparison *comparison = view->comparison;

	if (comparison->gates && diff->basis == BASIS_SHARE)
		return error_set(err, STATUS_FAILED,
				 "-fail-above cannot compare runs of different events. If they have one in common, name it with -event.");
	if (view->by_total)
		warn_without_stacks(comparison->runs);
	if (comparison->gates)
		apply_gate(view, diff);
	table_write(&(struct table){
		.view = view, TABLE_ROWS(diff->changes), .put = put_change, .context = diff,
		.head = write_head(view, diff),
	});
	return 0;
}

int diff_write(struct view *view, struct error *err)
{
	struct diff diff;
	int failed = diff_measure(&diff, view, err) ?: write_measured(view, &diff, err);

	free(diff.changes.items);
	return failed;
}

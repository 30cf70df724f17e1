// SPDX-License-Identifier: GPL-2.0
/* The report diff: each function's share in two files, and whether chance explains the change. */
#include <math.h>

#include "base/idmap.h"
#include "base/text.h"
#include "events/names.h"
#include "report/diff_match.h"
#include "report/kinds.h"
#include "report/table.h"

/* The accepted chance that two runs of one program show a significant change. */
#define FALSE_ALARMS	0.01
#define NEGLIGIBLE	1e-12

enum side { BEFORE, AFTER, NR_SIDES };

struct change {
	const char *module, *function;
	uint64_t samples[NR_SIDES];
	double points, chance;
	bool significant, is_script;
};

struct diff {
	struct view *views[NR_SIDES];
	struct idmap modules[NR_SIDES], texts, keys, shared_names;
	struct pairing pairing;

	ARRAY(struct change) changes;
	double cost[NR_SIDES];		/* the count that one sample stands for */
};

static double log_choose(double count, double chosen)
{
	return lgamma(count + 1) - lgamma(chosen + 1) - lgamma(count - chosen + 1);
}

/*
 * Fisher's exact test, with the smaller tail doubled: the chance that @a of @all_a
 * samples and @b of @all_b are this far apart if they are drawn from one profile.
 */
static double chance_of(double a, double all_a, double b, double all_b)
{
	bool swapped = a * all_b < b * all_a;
	double more = swapped ? b : a, its = swapped ? all_b : all_a;
	double fewer = swapped ? a : b, others = swapped ? all_a : all_b;
	double term = exp(log_choose(its, more) + log_choose(others, fewer) -
			  log_choose(its + others, a + b)), sum = 0;

	while (term > sum * NEGLIGIBLE) {
		sum += term;
		term *= (its - more) * fewer / ((more + 1) * (others - fewer + 1));
		more++;
		fewer--;
	}
	return fmin(2 * sum, 1);
}

/* Whether the function's module is in only one file, as when two builds have different names. */
static bool is_unpaired(struct diff *diff, enum side side, uint32_t function, uint32_t *module)
{
	struct profile *profile = diff->views[side]->profile;

	*module = idmap_get_text(&diff->texts, profile_function_module(profile, function));
	return profile->functions.items[function].symbol &&
	       !idmap_has(&diff->modules[!side], *module, 0);
}

static void list_shared_names(struct diff *diff, enum side side)
{
	struct profile *profile = diff->views[side]->profile;
	const struct histogram *histogram = diff->views[side]->histogram;
	struct idmap __cleanup(idmap_free) names = {};

	__autofree ARRAY(uint32_t) modules = {};	/* by name: the first that has it */

	array_for_each(row, &histogram->rows) {
		uint32_t function = row->key, module, name, number;

		if (!is_unpaired(diff, side, function, &module))
			continue;
		name = idmap_get_text(&diff->texts,
				      pairing_label(&diff->pairing, profile, function));
		number = idmap_get(&names, name, 0);
		if (number >= modules.count)
			*array_push(&modules) = module;
		if (modules.items[number] != module)
			idmap_get(&diff->shared_names, name, 0);
	}
}

/* Functions of unpaired modules match by name alone, unless two such modules share the name. */
static uint32_t key_of(struct diff *diff, enum side side, uint32_t function, const char *label)
{
	uint32_t name = idmap_get_text(&diff->texts, label), module;

	if (is_unpaired(diff, side, function, &module) &&
	    !idmap_has(&diff->shared_names, name, 0))
		module = UINT32_MAX;
	return idmap_get(&diff->keys, module, name);
}

static void add_side(struct diff *diff, enum side side)
{
	struct profile *profile = diff->views[side]->profile;
	const struct histogram *histogram = diff->views[side]->histogram;
	uint32_t event = profile->main_event;

	for (size_t i = 0; i < histogram->rows.count && histogram->rows.items[i].samples[event];
	     i++) {
		const struct histogram_row *row = &histogram->rows.items[i];
		const char *label = pairing_label(&diff->pairing, profile, row->key);
		uint32_t key = key_of(diff, side, row->key, label);
		struct change *change;

		if (key == diff->changes.count)
			*array_push(&diff->changes) = (struct change){};
		change = &diff->changes.items[key];
		if (!change->samples[side]) {
			change->module = profile_function_module(profile, row->key);
			change->function = label;
			change->is_script = profile_is_script(profile, row->key);
		}
		change->samples[side] += row->samples[event];
	}
	diff->cost[side] = (double)counts_estimate(&profile->events.items[event],
						   histogram->whole,
						   counts_running_share(profile, event, NULL)) /
			   (double)histogram->whole;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return b->significant - a->significant ?:
	       (fabs(a->points) < fabs(b->points)) - (fabs(a->points) > fabs(b->points)) ?:
	       strcmp(a->function, b->function) ?: strcmp(a->module, b->module);
}

/* Returns how many are significant. Each function is a test, hence the Bonferroni correction. */
static size_t test_changes(struct diff *diff)
{
	double all_before = (double)diff->views[BEFORE]->histogram->whole;
	double all_after = (double)diff->views[AFTER]->histogram->whole;
	size_t count = 0;

	array_for_each(change, &diff->changes) {
		double before = (double)change->samples[BEFORE];
		double after = (double)change->samples[AFTER];

		change->points = 100 * (after / all_after - before / all_before);
		change->chance = chance_of(before, all_before, after, all_after);
		change->significant = change->chance < FALSE_ALARMS / (double)diff->changes.count;
		count += change->significant;
	}
	array_sort(diff->changes.items, diff->changes.count, sizeof(struct change),
		   compare_changes);
	return count;
}

/* NAN if the two cannot be compared. */
static double ratio_of(const struct diff *diff, uint64_t before, uint64_t after)
{
	return (double)after * diff->cost[AFTER] / ((double)before * diff->cost[BEFORE]);
}

static void put_change(struct table *table, const void *row)
{
	const struct diff *diff = table->context;
	const struct change *change = row;
	char points[16];

	table_count(table, "before", NULL, change->samples[BEFORE]);
	table_count(table, "after", NULL, change->samples[AFTER]);
	table_real(table, "before_percent", "Before",
		   histogram_percent(change->samples[BEFORE],
				     diff->views[BEFORE]->histogram->whole),
		   2, "%");
	table_real(table, "after_percent", "After",
		   histogram_percent(change->samples[AFTER], diff->views[AFTER]->histogram->whole),
		   2, "%");
	table_real(table, "change", NULL, change->points, 2, "");
	table_json(table, "p_value", json_real(change->chance));
	table_flag(table, "significant", change->significant);
	snprintf(points, sizeof(points), "%+7.2f", change->points);
	table->grid.style = change->significant && change->points > 0 ? GRID_HOT : GRID_PLAIN;
	table_text(table, NULL, " Change", points);
	table->grid.style = GRID_PLAIN;
	table_text(table, NULL, "Verdict",
		   !change->significant ? "noise" : change->points > 0 ? "more" : "less");
	table_real(table, "ratio", "Cost",
		   ratio_of(diff, change->samples[BEFORE], change->samples[AFTER]), 2, "x");
	table_text(table, "module", "Module", change->module ?: "");
	table_name(table, "function", "Function", change->function ?: "", change->is_script);
}

static json_t *describe(const struct diff *diff, enum side side)
{
	const struct view *view = diff->views[side];

	if (view->format == VIEW_TEXT)
		grid_paragraph(diff->views[BEFORE]->out, "%s %s, %s sample%s of %s in %.2f s",
			       side == BEFORE ? "Before:" : "After: ", view->path,
			       with_commas(view->histogram->whole), plural(view->histogram->whole),
			       profile_event_name(view->profile), view->gaps.duration);
	return json_pack("{s:o,s:o,s:o}", "path", json_of_text(view->path),
			 "event", json_of_text(profile_event_name(view->profile)),
			 "samples", json_of_count(view->histogram->whole));
}

static int check_side(const struct view *view, struct error *err)
{
	if (view->histogram->timed)
		return error_set(err, STATUS_USAGE,
				 "diff compares samples, and %s is measured in time. Name another with -event.",
				 quoted(profile_event_name(view->profile)));
	if (!view->histogram->whole)
		return error_set(err, STATUS_FAILED,
				 "%s has no samples to compare%s. 'sep -report summary' says why.",
				 quoted(view->path),
				 view->profile->filter ? " with these filters" : "");
	return 0;
}

/* Whether two names mean one event, ignoring modifiers and aliases. */
static bool are_one_event(const char *one, const char *other)
{
	char __autofree *a = xstrndup(one, strcspn(one, ":"));
	char __autofree *b = xstrndup(other, strcspn(other, ":"));

	return !strcasecmp(a, b) || (generic_find(a) && generic_find(a) == generic_find(b));
}

static void check_events(struct diff *diff)
{
	const char *before = profile_event_name(diff->views[BEFORE]->profile);
	const char *after = profile_event_name(diff->views[AFTER]->profile);

	if (are_one_event(before, after))
		return;
	diff->cost[BEFORE] = NAN;
	view_warn(diff->views[BEFORE], "different_events",
		  "this compares shares of %s with shares of %s. If the files have an event in common, name it with -event.",
		  before, after);
}

static void write_changes(struct diff *diff)
{
	struct view *view = diff->views[BEFORE];
	size_t significant = test_changes(diff);
	json_t *head = json_object();

	json_object_set_new(head, "before", describe(diff, BEFORE));
	json_object_set_new(head, "after", describe(diff, AFTER));
	if (view->format == VIEW_TEXT) {
		grid_paragraph(view->out,
			       "Of %s functions, %s changed in share by more than sampling noise.",
			       with_commas(diff->changes.count),
			       significant ? with_commas(significant) : "none");
		putc('\n', view->out);
	}
	table_write(&(struct table){
		.view = view, TABLE_ROWS(diff->changes), .put = put_change, .context = diff,
		.head = head,
	});
}

int diff_write(struct view *view, struct error *err)
{
	struct diff diff = { .views = { view, view->after } };

	if (check_side(view, err) || check_side(view->after, err))
		return -1;
	pairing_name_scripts(view->profile, view->after->profile);
	for (enum side side = BEFORE; side < NR_SIDES; side++)
		array_for_each(item, &diff.views[side]->profile->objects)
			idmap_get(&diff.modules[side], idmap_get_text(&diff.texts, item->name), 0);
	pairing_init(&diff.pairing, view->profile, view->after->profile);
	list_shared_names(&diff, BEFORE);
	list_shared_names(&diff, AFTER);
	add_side(&diff, BEFORE);
	add_side(&diff, AFTER);
	check_events(&diff);
	write_changes(&diff);
	idmap_free(&diff.modules[BEFORE]);
	idmap_free(&diff.modules[AFTER]);
	pairing_free(&diff.pairing);
	idmap_free(&diff.texts);
	idmap_free(&diff.keys);
	idmap_free(&diff.shared_names);
	free(diff.changes.items);
	return 0;
}

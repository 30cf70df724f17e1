// SPDX-License-Identifier: GPL-2.0
#include "cli/list_metrics.h"

#include <fnmatch.h>
#include <strings.h>

#include "base/text.h"
#include "events/x86_platform.h"
#include "metrics/operands.h"
#include "report/table.h"

#define WORD_FLAGS	(FNM_EXTMATCH | FNM_CASEFOLD)
#define ALL_METRICS	"metric?(s)"
#define ALL_GROUPS	"metric?([-_])group?(s)"

bool listing_matches(const char *pattern, const char *name)
{
	return strpbrk(pattern, "*?[") ? !fnmatch(pattern, name, FNM_CASEFOLD) :
					 !!strcasestr(name, pattern);
}

bool metric_listing_is_alone(const char *pattern)
{
	return !fnmatch(ALL_METRICS, pattern, WORD_FLAGS) ||
	       !fnmatch(ALL_GROUPS, pattern, WORD_FLAGS);
}

static const char *name_of(const struct listed_metric *metric)
{
	return formula_text(metric->formula->name);
}

static int compare_metrics(const void *left, const void *right)
{
	const struct listed_metric *a = left, *b = right;

	return strcasecmp(name_of(a), name_of(b)) ?: (a->core > b->core) - (a->core < b->core);
}

/* Another CPU's formulas are those of a whole machine with SMT. */
static void add_cores(struct metric_choice *choice)
{
	const struct processor *processor = processor_get();
	struct tb7_run run = { .event_table = processor_model(), .nr_cpus = 2, .nr_cores = 1 };

	if (!processor->pretended)
		platform_describe(&run);
	for (unsigned int i = 0; i < processor->nr_cores; i++)
		metric_choice_add_core(choice, &run, processor->cores[i].name,
				       (unsigned int)run.nr_cpus, 0);
}

void metric_listing_find(struct metric_listing *listing, const char *pattern)
{
	bool all = !fnmatch(ALL_METRICS, pattern, WORD_FLAGS);
	bool groups_alone = !fnmatch(ALL_GROUPS, pattern, WORD_FLAGS);
	const struct formula *formula;
	size_t kept = 0;

	add_cores(&listing->choice);
	array_for_each(core, &listing->choice) {
		formula_groups_add(&listing->groups, core->machine.table);
		for_each_formula(formula, core->machine.table)
			if (all || listing_matches(pattern, formula_text(formula->name)) ||
			    formula_in_group(formula, pattern))
				*array_push(&listing->metrics) =
					(struct listed_metric){ formula, core };
	}
	array_sort(listing->metrics.items, listing->metrics.count, sizeof(struct listed_metric),
		   compare_metrics);
	array_for_each(group, &listing->groups)
		if (all || groups_alone || listing_matches(pattern, group->name))
			listing->groups.items[kept++] = *group;
	listing->groups.count = kept;
}

void metric_listing_free(struct metric_listing *listing)
{
	metric_choice_free(&listing->choice);
	free(listing->groups.items);
	free(listing->metrics.items);
}

/* To be freed; NULL if it has none. */
static char *events_of(const struct listed_metric *metric, const char *separator)
{
	struct operands __autofree operands = {};
	char *text = NULL;

	formula_operands(metric->formula, &metric->core->machine, &operands);
	array_for_each(operand, &operands)
		if ((*operand)->kind != OPERAND_DURATION)
			text_append(&text, separator, "%s%s", formula_text((*operand)->name),
				    operand_suffix(*operand));
	return text;
}

static char *members_of(const struct metric_listing *listing, const char *group,
			const char *separator)
{
	const struct formula *formula;
	char *text = NULL;

	array_for_each(core, &listing->choice) {
		for_each_formula(formula, core->machine.table) {
			const char *name = formula_text(formula->name);
			bool listed = false;

			for (const struct core_metrics *earlier = listing->choice.items;
			     earlier != core; earlier++) {
				const struct formula *twin =
					formula_find(earlier->machine.table, name);

				listed |= twin && formula_in_group(twin, group);
			}
			if (!listed && formula_in_group(formula, group))
				text_append(&text, separator, "%s", name);
		}
	}
	return text;
}

static const char *description_of(const struct formula *formula)
{
	return formula_text(formula->details ?: formula->brief);
}

static void describe(const struct listed_metric *metric, FILE *out)
{
	const struct formula *formula = metric->formula;
	char __autofree *lacks = formula_lacks(formula, &metric->core->machine);
	char __autofree *events = events_of(metric, ", ");
	const char *core = metric->core->core, *unit = formula_text(formula->unit);

	fprintf(out, "%s  metric%s%s%s%s\n", name_of(metric), *unit ? " in " : "", unit,
		*core ? " on " : "", core);
	grid_paragraph(out, "    %s", description_of(formula));
	if (formula->groups)
		grid_paragraph(out, "    Groups: %s", formula_text(formula->groups));
	if (lacks)
		grid_paragraph(out, "    sep cannot count it: it needs %s.", lacks);
	else if (events)
		grid_paragraph(out, "    Events: %s", events);
	putc('\n', out);
}

static void write_names(const struct metric_listing *listing, FILE *out)
{
	const struct listed_metric *metrics = listing->metrics.items;

	for (size_t i = 0, end = 0; i < listing->metrics.count; i = end) {
		while (end < listing->metrics.count &&
		       !strcmp(name_of(&metrics[end]), name_of(&metrics[i])))
			end++;
		fprintf(out, "%s  metric", name_of(&metrics[i]));
		for (size_t at = i; end - i < listing->choice.count && at < end; at++)
			fprintf(out, "%s%s", at == i ? " on " : ", ", metrics[at].core->core);
		putc('\n', out);
	}
}

void metric_listing_write_text(const struct metric_listing *listing, bool described, FILE *out)
{
	if (described) {
		array_for_each(metric, &listing->metrics)
			describe(metric, out);
	} else {
		write_names(listing, out);
	}
	array_for_each(group, &listing->groups) {
		char __autofree *members =
			described ? members_of(listing, group->name, ", ") : NULL;

		fprintf(out, "%s  metric group\n", group->name);
		if (members) {
			grid_paragraph(out, "    %s", members);
			putc('\n', out);
		}
	}
}

static void put_metric(struct table *table, const void *row)
{
	static const struct formula none;
	const struct listed_metric *metric = row;
	const struct formula *formula = metric->formula ?: &none;
	char __autofree *lacks =
		metric->formula ? formula_lacks(formula, &metric->core->machine) : NULL;
	char __autofree *events = metric->formula ? events_of(metric, ",") : NULL;

	table_text(table, "name", NULL, formula_text(formula->name));
	table_text(table, "core", NULL, metric->core ? metric->core->core : "");
	table_text(table, "unit", NULL, formula_text(formula->unit));
	table_text(table, "groups", NULL, formula_text(formula->groups));
	table_number(table, "level", NULL, formula->level);
	table_text(table, "parent", NULL, formula_text(formula->parent));
	table_text(table, "events", NULL, events ?: "");
	table_text(table, "lacks", NULL, lacks ?: "");
	table_text(table, "description", NULL, description_of(formula));
}

static void put_group(struct table *table, const void *row)
{
	const struct formula_group *group = row;
	char __autofree *members = members_of(table->context, group->name, ",");

	table_text(table, "name", NULL, group->name);
	table_text(table, "metrics", NULL, members ?: "");
}

static struct table table_of(const struct metric_listing *listing, struct view *view, bool groups)
{
	if (groups)
		return (struct table){ .view = view, TABLE_ROWS(listing->groups), .put = put_group,
				       .context = (void *)listing };
	return (struct table){ .view = view, TABLE_ROWS(listing->metrics), .put = put_metric };
}

void metric_listing_write_csv(const struct metric_listing *listing, struct view *view)
{
	struct table table = table_of(listing, view, !listing->metrics.count);

	table_write(&table);
}

void metric_listing_add_json(const struct metric_listing *listing, struct view *view,
			     json_t *object)
{
	json_object_set_new(object, "metrics",
			    table_rows_json(view, table_of(listing, view, false)));
	json_object_set_new(object, "metric_groups",
			    table_rows_json(view, table_of(listing, view, true)));
}

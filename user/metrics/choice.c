// SPDX-License-Identifier: GPL-2.0
#include "metrics/choice.h"

#include <strings.h>

#include "base/nearest.h"
#include "base/text.h"

#define SEPARATORS	",; \t\r\n\"'"

void metric_choice_add_core(struct metric_choice *choice, const struct tb7_run *run,
			    const char *core, unsigned int nr_cpus, unsigned int nr_own)
{
	struct core_metrics *added = array_push(choice);

	*added = (struct core_metrics){ .core = core };
	formula_machine_init(&added->machine, run, core, nr_cpus, nr_own);
}

void metric_choice_free(struct metric_choice *choice)
{
	array_for_each(core, choice)
		free(core->formulas.items);
	free(choice->items);
}

static bool is_named(const struct formula *formula, const char *name)
{
	return !strcasecmp(formula_text(formula->name), name) || formula_in_group(formula, name) ||
	       !strcasecmp(name, "all");
}

static bool is_chosen(const struct formula_list *list, const struct formula *formula)
{
	array_for_each(other, list)
		if (*other == formula)
			return true;
	return false;
}

static bool add_named(struct core_metrics *core, const char *name)
{
	const struct formula *formula;
	bool found = false;

	for_each_formula(formula, core->machine.table) {
		if (!is_named(formula, name))
			continue;
		found = true;
		if (!is_chosen(&core->formulas, formula))
			*array_push(&core->formulas) = formula;
	}
	return found;
}

static void add_branch(const struct core_metrics *core, const struct formula *parent,
		       struct formula_list *ordered)
{
	const struct formula *child = NULL;

	while ((child = formula_next_child(core->machine.table, parent, child))) {
		if (is_chosen(&core->formulas, child))
			*array_push(ordered) = child;
		add_branch(core, child, ordered);
	}
}

static void put_tree_first(struct core_metrics *core)
{
	struct formula_list ordered = {};

	add_branch(core, NULL, &ordered);
	array_for_each(formula, &core->formulas)
		if (!is_chosen(&ordered, *formula))
			*array_push(&ordered) = *formula;
	free(core->formulas.items);
	core->formulas = ordered;
}

char *metric_nearest_names(const struct metric_choice *choice, const char *name)
{
	struct nearest nearest = { .typed = name };
	struct formula_groups groups = {};
	const struct formula *formula;
	char *text;

	array_for_each(core, choice) {
		for_each_formula(formula, core->machine.table)
			nearest_consider(&nearest, formula_text(formula->name));
		formula_groups_add(&groups, core->machine.table);
	}
	array_for_each(group, &groups)
		nearest_consider(&nearest, group->name);
	text = nearest_join(&nearest);
	free(groups.items);
	return text;
}

static const char *model_that_has(const char *name)
{
	const struct formula *formula;

	for (size_t i = 0; i < formula_data.nr_tables; i++)
		for_each_formula(formula, &formula_data.tables[i])
			if (is_named(formula, name))
				return formula_data.tables[i].model;
	return NULL;
}

static int refuse_name(const struct metric_choice *choice, const char *name, struct error *err)
{
	const char *own = choice->items[0].machine.table->model, *other = model_that_has(name);
	char __autofree *nearest = metric_nearest_names(choice, name);

	error_set(err, STATUS_USAGE, "unknown metric %s.", quoted(name));
	if (!formula_data.nr_tables)
		return error_set(err, STATUS_USAGE,
				 "%s This sep was built without event tables: run scripts/setup and rebuild.",
				 err->text);
	if (other && !strcmp(other, own))
		error_set(err, STATUS_USAGE, "%s Only another type of core has it.", err->text);
	else if (other)
		error_set(err, STATUS_USAGE, "%s Other CPUs have it, such as %s, but %s%s.",
			  err->text, other, *own ? "this is " : "no table is known for this one",
			  own);
	else if (nearest)
		error_set(err, STATUS_USAGE, "%s Did you mean %s?", err->text, nearest);
	return error_set(err, STATUS_USAGE, "%s 'sep -el metrics%s%s' lists them.", err->text,
			 *own ? " -cpuid " : "", own);
}

int metric_choice_parse(struct metric_choice *choice, const char *names, struct error *err)
{
	char __autofree *copy = xstrdup(names);
	int result = 0;

	if (strlen(names) > METRIC_LIST_MAX)
		return error_set(err, STATUS_USAGE,
				 "the list of metrics is longer than %d bytes. Name their groups.",
				 METRIC_LIST_MAX);
	if (!names[strspn(names, SEPARATORS)])
		return error_set(err, STATUS_USAGE, "%s names no metric. Try -metrics TopdownL1.",
				 quoted(names));
	/* No name has a hyphen. */
	for (char *at = copy; (at = strchr(at, '-'));)
		*at = '_';
	for (char *rest = copy; rest;) {
		const char *name = strsep(&rest, SEPARATORS);
		bool found = !*name;

		array_for_each(core, choice)
			found |= *name && add_named(core, name);
		if (!found && !result)
			result = refuse_name(choice, name, err);
	}
	array_for_each(core, choice)
		put_tree_first(core);
	return result;
}

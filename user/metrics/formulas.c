// SPDX-License-Identifier: GPL-2.0
#include "metrics/formulas.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

/* With its small cores turned off, a hybrid model has one PMU, that of its first table. */
static const struct formula_table *find_table(const char *model, const char *core)
{
	for (size_t i = 0; i < formula_data.nr_tables; i++) {
		const struct formula_table *table = &formula_data.tables[i];

		if (!strcmp(table->model, model) &&
		    (!*core || !*table->core || !strcmp(table->core, core)))
			return table;
	}
	return NULL;
}

static double if_known(uint64_t number)
{
	return number ? (double)number : NAN;
}

void formula_machine_init(struct formula_machine *machine, const struct tb7_run *run,
			  const char *core, unsigned int nr_cpus, unsigned int nr_own)
{
	static const struct formula_table empty = { "", "", 0, 0 };
	bool of_cpus = !run->target_pid && !(run->target_cgroup && *run->target_cgroup);
	bool smt = run->nr_cpus > run->nr_cores;

	*machine = (struct formula_machine){
		.table = find_table(run->event_table ?: "", core) ?: find_table("", "") ?: &empty,
		.constants = {
			[CONSTANT_SMT_ON] = smt,
			[CONSTANT_CORE_WIDE] = !smt || (of_cpus && nr_cpus >= run->nr_cpus),
			[CONSTANT_TARGET_CPU] = of_cpus,
			[CONSTANT_HAS_PMEM] = !!run->has_pmem,
			[CONSTANT_NUM_CPUS_ONLINE] = if_known(run->nr_cpus),
			[CONSTANT_NUM_CORES] = if_known(run->nr_cores),
			[CONSTANT_NUM_DIES] = if_known(run->nr_dies),
			[CONSTANT_NUM_PACKAGES] = if_known(run->nr_packages),
			[CONSTANT_SYSTEM_TSC_FREQ] = if_known(run->tsc_khz) * 1000,
			[CONSTANT_COUNTED_CPUS] = if_known(nr_own),
		},
	};
}

static int compare_name(const void *name, const void *index)
{
	return strcasecmp(name, formula_text(formula_data.formulas[*(const uint16_t *)index].name));
}

const struct formula *formula_find(const struct formula_table *table, const char *name)
{
	const uint16_t *index = !table->count ? NULL :
				bsearch(name, formula_data.order + table->first, table->count,
					sizeof(*index), compare_name);

	return index ? &formula_data.formulas[*index] : NULL;
}

bool formula_in_group(const struct formula *formula, const char *group)
{
	for (const char *at = formula_text(formula->groups); *at; at += *at == ';') {
		size_t length = strcspn(at, ";");

		if (!strncasecmp(at, group, length) && !group[length])
			return true;
		at += length;
	}
	return false;
}

static int compare_groups(const void *left, const void *right)
{
	const struct formula_group *a = left, *b = right;

	return strcasecmp(a->name, b->name) ?: strcmp(a->name, b->name);
}

void formula_groups_add(struct formula_groups *groups, const struct formula_table *table)
{
	const struct formula *formula;
	size_t kept = 0;

	for_each_formula(formula, table) {
		for (const char *at = formula_text(formula->groups); *at; at += *at == ';') {
			struct formula_group *group = array_push(groups);
			int length = (int)strcspn(at, ";");

			snprintf(group->name, sizeof(group->name), "%.*s", length, at);
			at += length;
		}
	}
	array_sort(groups->items, groups->count, sizeof(*groups->items), compare_groups);
	array_for_each(group, groups)
		if (!kept || strcasecmp(groups->items[kept - 1].name, group->name) != 0)
			groups->items[kept++] = *group;
	groups->count = kept;
}

const struct formula *formula_next_child(const struct formula_table *table,
					 const struct formula *parent,
					 const struct formula *previous)
{
	const struct formula *formula;

	for_each_formula(formula, table) {
		if (!previous && (parent ? formula->parent == parent->name : formula->level == 1))
			return formula;
		if (formula == previous)
			previous = NULL;
	}
	return NULL;
}

/* One operand can decide these, though the other is unknown. */
static double decide(bool decisive, double a, double b)
{
	if ((!isnan(a) && (a != 0) == decisive) || (!isnan(b) && (b != 0) == decisive))
		return decisive;
	if (isnan(a) || isnan(b))
		return NAN;
	return !decisive;
}

static double combine(enum node_kind kind, double a, double b)
{
	if (kind == NODE_OR || kind == NODE_AND)
		return decide(kind == NODE_OR, a, b);
	/* perf's max(x, 0) is 0 for an unknown x, which would pass for a figure. */
	if (isnan(a) || isnan(b))
		return NAN;
	switch (kind) {
	case NODE_XOR:
		return (a != 0) != (b != 0);
	case NODE_LESS:
		return a < b;
	case NODE_GREATER:
		return a > b;
	case NODE_ADD:
		return a + b;
	case NODE_SUBTRACT:
		return a - b;
	case NODE_MULTIPLY:
		return a * b;
	case NODE_DIVIDE:
		return b != 0 ? a / b : NAN;
	case NODE_MODULO:
		return fmod(trunc(a), trunc(b));
	case NODE_RATIO:
		return b != 0 ? a / b : 0;
	case NODE_MIN:
		return fmin(a, b);
	default:
		return fmax(a, b);
	}
}

static double count_of(const struct operand *operand, const struct formula_counts *counts)
{
	return counts->count ? counts->count(counts->context, operand) : NAN;
}

/* It is never 0, since the machine may well have an event that sep cannot count. */
static double has_event(const struct operand *operand, const struct formula_counts *counts)
{
	return operand_is_countable(operand) || !isnan(count_of(operand, counts)) ? 1 : NAN;
}

/* A threshold must see the very values that are shown, so it is never one part with them. */
static bool is_comparison(const struct formula_node *node)
{
	return node->kind >= NODE_OR && node->kind <= NODE_GREATER;
}

/* Without counts->count, this is NAN unless the machine alone decides it. */
static double evaluate(uint16_t index, const struct formula_counts *counts)
{
	const struct formula_node *node = &formula_data.nodes[index];
	const uint16_t *arguments = node->arguments;
	double condition;

	if (counts->narrow && !is_comparison(node))
		counts = counts->narrow(counts->context, index) ?: counts;
	switch (node->kind) {
	case NODE_NUMBER:
		return formula_data.numbers[arguments[0]];
	case NODE_CONSTANT:
		return counts->machine->constants[arguments[0]];
	case NODE_OPERAND:
		return count_of(&formula_data.operands[arguments[0]], counts);
	case NODE_HAS_EVENT:
		return has_event(&formula_data.operands[arguments[0]], counts);
	case NODE_IF:
		condition = evaluate(arguments[0], counts);
		return isnan(condition) ? NAN : evaluate(arguments[condition != 0 ? 1 : 2], counts);
	default:
		return combine(node->kind, evaluate(arguments[0], counts),
			       evaluate(arguments[1], counts));
	}
}

double formula_value(const struct formula *formula, const struct formula_counts *counts)
{
	return evaluate(formula->value, counts);
}

enum verdict formula_verdict(const struct formula *formula, const struct formula_counts *counts)
{
	double over = evaluate(formula->threshold, counts);

	return isnan(over) ? VERDICT_UNKNOWN : over != 0 ? VERDICT_OVER : VERDICT_UNDER;
}

static bool add_operand(struct operands *operands, const struct operand *operand)
{
	bool listed = false;

	array_for_each(other, operands)
		listed |= *other == operand;
	if (!listed)
		*array_push(operands) = operand;
	return operand_is_countable(operand);
}

/* The arguments of @node that matter on @machine: @count of them, from the result on. */
static const uint16_t *live_arguments(const struct formula_node *node,
				      const struct formula_machine *machine, size_t *count)
{
	double condition;

	*count = node->kind < NODE_IF ? 0 : 2;
	if (node->kind != NODE_IF)
		return node->arguments;
	condition = evaluate(node->arguments[0], &(struct formula_counts){ .machine = machine });
	*count = isnan(condition) ? 3 : 1;
	return node->arguments + (isnan(condition) ? 0 : condition != 0 ? 1 : 2);
}

bool formula_part_operands(uint16_t index, const struct formula_machine *machine,
			   struct operands *operands)
{
	const struct formula_node *node = &formula_data.nodes[index];
	size_t count;
	const uint16_t *arguments = live_arguments(node, machine, &count);
	bool countable = true;

	if (node->kind == NODE_OPERAND || node->kind == NODE_HAS_EVENT)
		return add_operand(operands, &formula_data.operands[node->arguments[0]]);
	for (size_t i = 0; i < count; i++)
		countable &= formula_part_operands(arguments[i], machine, operands);
	return countable;
}

bool formula_operands(const struct formula *formula, const struct formula_machine *machine,
		      struct operands *operands)
{
	return formula_part_operands(formula->value, machine, operands);
}

bool formula_threshold_operands(const struct formula *formula,
				const struct formula_machine *machine, struct operands *operands)
{
	return formula_part_operands(formula->threshold, machine, operands);
}

static void split(uint16_t index, const struct formula_machine *machine,
		  bool (*take)(void *context, const struct operands *operands), void *context)
{
	const struct formula_node *node = &formula_data.nodes[index];
	struct operands __autofree operands = {};
	size_t count;
	const uint16_t *arguments = live_arguments(node, machine, &count);

	if (!formula_part_operands(index, machine, &operands) ||
	    (!is_comparison(node) && take(context, &operands)))
		return;
	for (size_t i = 0; i < count; i++)
		split(arguments[i], machine, take, context);
}

void formula_split(const struct formula *formula, const struct formula_machine *machine,
		   bool (*take)(void *context, const struct operands *operands), void *context)
{
	struct operands __autofree operands = {};

	if (!formula_operands(formula, machine, &operands))
		return;
	split(formula->value, machine, take, context);
	split(formula->threshold, machine, take, context);
}

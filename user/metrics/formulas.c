// SPDX-License-Identifier: GPL-2.0
#include "metrics/formulas.h"

#include <math.h>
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

const struct formula *formula_parent(const struct formula_table *table,
				     const struct formula *formula)
{
	return formula_find(table, formula_text(formula->parent));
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
	return isnan(a) || isnan(b) ? NAN : !decisive;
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

/* Without counts->count, this is NAN unless the machine alone decides it. */
static double evaluate(uint16_t index, const struct formula_counts *counts)
{
	const struct formula_node *node = &formula_data.nodes[index];
	const uint16_t *arguments = node->arguments;
	double condition;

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

static bool gather(uint16_t index, const struct formula_machine *machine, struct operands *operands)
{
	const struct formula_node *node = &formula_data.nodes[index];
	size_t nr_arguments = node->kind == NODE_IF ? 3 : 2;
	bool countable = true;

	if (node->kind == NODE_NUMBER || node->kind == NODE_CONSTANT)
		return true;
	if (node->kind < NODE_IF)
		return add_operand(operands, &formula_data.operands[node->arguments[0]]);
	if (node->kind == NODE_IF) {
		double condition = evaluate(node->arguments[0],
					    &(struct formula_counts){ .machine = machine });

		if (!isnan(condition))
			return gather(node->arguments[condition != 0 ? 1 : 2], machine, operands);
	}
	for (size_t i = 0; i < nr_arguments; i++)
		countable &= gather(node->arguments[i], machine, operands);
	return countable;
}

bool formula_operands(const struct formula *formula, const struct formula_machine *machine,
		      struct operands *operands)
{
	return gather(formula->value, machine, operands);
}

bool formula_threshold_operands(const struct formula *formula,
				const struct formula_machine *machine, struct operands *operands)
{
	return gather(formula->threshold, machine, operands);
}

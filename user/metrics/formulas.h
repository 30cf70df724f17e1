/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds and evaluates the formulas of a CPU, which need not be this one.
 *
 * No formula needs the PERF_METRICS register, the fixed counter of slots or the msr PMU's time
 * stamp counter. generate.py has replaced them by what any engine can count and sample.
 */
#ifndef SEP_METRICS_FORMULAS_H
#define SEP_METRICS_FORMULAS_H

#include "base/array.h"
#include "metrics/formula_tables.h"
#include "tb7/format.h"

/* One type of core of one machine. */
struct formula_machine {
	const struct formula_table *table;	/* never NULL, but it can be empty */
	double constants[NR_CONSTANTS];		/* NAN where unknown */
};

/*
 * Describes the machine of @run, which is a file's or from platform_describe(). @core is a type of
 * core, or "" unless the CPU is hybrid. @nr_cpus CPUs were counted, @nr_own of them of that type.
 */
void formula_machine_init(struct formula_machine *machine, const struct tb7_run *run,
			  const char *core, unsigned int nr_cpus, unsigned int nr_own);

#define for_each_formula(formula, table)						\
	for (size_t index_ = 0;								\
	     index_ < (table)->count && ((formula) = formula_at(table, index_)); index_++)

/* These two ignore case. */
const struct formula *formula_find(const struct formula_table *table, const char *name);
bool formula_in_group(const struct formula *formula, const char *group);

struct formula_group {
	char name[64];
};

TAGGED_ARRAY(formula_groups, struct formula_group);

/* Adds those groups of @table that @groups lacks, and sorts them by name. */
void formula_groups_add(struct formula_groups *groups, const struct formula_table *table);

/* The child of @parent after @previous, or the first if that is NULL. Level 1's parent is NULL. */
const struct formula *formula_next_child(const struct formula_table *table,
					 const struct formula *parent,
					 const struct formula *previous);

TAGGED_ARRAY(operands, const struct operand *);

/*
 * Appends what the value of @formula needs on @machine, unless @operands has it. Branches that the
 * machine rules out add nothing. False if sep cannot count one of them.
 */
bool formula_operands(const struct formula *formula, const struct formula_machine *machine,
		      struct operands *operands);
/* The same for its threshold, which often names its parent. */
bool formula_threshold_operands(const struct formula *formula,
				const struct formula_machine *machine, struct operands *operands);

/*
 * Offers @take the operands of the value of @formula, and of each side of its threshold's
 * comparisons. Where that returns false, it is offered those of each smaller part instead.
 */
void formula_split(const struct formula *formula, const struct formula_machine *machine,
		   bool (*take)(void *context, const struct operands *operands), void *context);
/* As formula_operands(), for the part of a formula that is the node @index. */
bool formula_part_operands(uint16_t index, const struct formula_machine *machine,
			   struct operands *operands);

struct formula_counts {
	const struct formula_machine *machine;
	double (*count)(void *context, const struct operand *operand);	/* NAN if unknown */
	void *context;
	/* Optional: other counts for the whole of the part at @node; or NULL. */
	const struct formula_counts *(*narrow)(void *context, uint16_t node);
};

/* Not scaled, so a share is from 0 to 1. NAN if a count is unknown, or a divisor is 0. */
double formula_value(const struct formula *formula, const struct formula_counts *counts);

enum verdict {
	VERDICT_UNKNOWN,	/* it has no threshold, or that depends on an unknown count */
	VERDICT_UNDER,
	VERDICT_OVER,
};

enum verdict formula_verdict(const struct formula *formula, const struct formula_counts *counts);

/* What turns its value into a number of its unit: 100 for "%". */
static inline double formula_scale(const struct formula *formula)
{
	return formula_data.numbers[formula->scale];
}

static inline bool operand_is_countable(const struct operand *operand)
{
	return operand->kind <= OPERAND_DURATION;
}

/* Below formula_data.nr_operands, for callers that keep something for each. */
static inline size_t operand_index(const struct operand *operand)
{
	return (size_t)(operand - formula_data.operands);
}

#endif

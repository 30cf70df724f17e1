// SPDX-License-Identifier: GPL-2.0
#include "report/count_metrics.h"

#include <math.h>

#include "events/modifiers.h"
#include "events/names.h"
#include "metrics/formulas.h"

/* In place of a generic event */
#define CLOCK	(-1)
#define ELAPSED	(-2)

/* The rate of @part is @formula. A sep without tables, or that formula, divides by @whole. */
static const struct rate {
	int part, whole;
	double factor;
	const char *formula;
	struct count_metric metric;
} rates[] = {
	{ CLOCK, ELAPSED, 1e-9, "CPUs_utilized", { "cpus_utilized", " CPUs utilized", 3, 0 } },
	{ SEP_GENERIC_CYCLES, CLOCK, 1, "cycles_frequency", { "ghz", " GHz", 3, 0 } },
	{ SEP_GENERIC_INSTRUCTIONS, SEP_GENERIC_CYCLES, 1, "insn_per_cycle",
	  { "instructions_per_cycle", " per cycle", 2, 0 } },
	{ SEP_GENERIC_BRANCH_MISSES, SEP_GENERIC_BRANCHES, 100, "branch_miss_rate",
	  { "branch_miss_percent", "% of branches", 2, 0 } },
	{ SEP_GENERIC_CACHE_MISSES, SEP_GENERIC_CACHE_REFERENCES, 100, "",
	  { "cache_miss_percent", "% of references", 2, 0 } },
};

struct deriving {
	const struct count_rows *totals;
	const struct tb7_event *events;
	double seconds;
	struct formula_machine machine;
	const struct count_row *row;
};

static bool is_kind(const struct tb7_event *event, int kind)
{
	return kind == CLOCK ? event->kind == SEP_EVENT_CLOCK :
	       event->kind == SEP_EVENT_GENERIC && event->config == (uint64_t)kind;
}

/* The count of @kind with the row's cores, modes and group; or NAN. A clock has all modes. */
static double count_beside(const struct deriving *run, int kind)
{
	const struct tb7_event *own = &run->events[run->row->event];

	if (kind == ELAPSED)
		return run->seconds;
	if (is_kind(own, kind))
		return run->row->sum.scaled;
	array_for_each(other, run->totals) {
		const struct tb7_event *event = &run->events[other->event];

		if (is_kind(event, kind) && !strcmp(other->core, run->row->core) &&
		    (kind == CLOCK ||
		     (event->group == own->group && !((event->flags ^ own->flags) & BOTH_MODES))))
			return other->sum.scaled;
	}
	return NAN;
}

static double count_operand(void *run, const struct operand *operand)
{
	const struct generic_event *generic = generic_find(formula_text(operand->name));

	if (operand->kind == OPERAND_CORE)
		return generic ? count_beside(run, (int)generic->config) : NAN;
	return count_beside(run, operand->kind == OPERAND_DURATION ? ELAPSED : CLOCK);
}

static double rate_of(struct deriving *run, const struct rate *rate)
{
	const struct formula *formula = formula_find(run->machine.table, rate->formula);
	const struct formula_counts counts = {
		.machine = &run->machine, .count = count_operand, .context = run
	};

	if (formula)
		return formula_value(formula, &counts) * formula_scale(formula);
	return rate->factor * run->row->sum.scaled / count_beside(run, rate->whole);
}

static struct count_metric metric_of(struct deriving *run)
{
	for (const struct rate *rate = rates; rate < rates + ARRAY_SIZE(rates); rate++) {
		struct count_metric metric = rate->metric;

		if (!is_kind(&run->events[run->row->event], rate->part))
			continue;
		metric.value = rate_of(run, rate);
		if (isfinite(metric.value) || rate->whole < 0)
			return metric;
	}
	return (struct count_metric){ "per_cpu_second", " per CPU second", 0,
				      run->row->sum.scaled * 1e9 / count_beside(run, CLOCK) };
}

void count_metrics_derive(struct count_rows *totals, const struct profile *profile, double seconds)
{
	struct deriving run = {
		.totals = totals, .events = profile->events.items, .seconds = seconds
	};

	/* These formulas hold on any CPU. */
	formula_machine_init(&run.machine, &(struct tb7_run){}, "", 0, 0);
	array_for_each(row, totals) {
		struct count_metric metric;

		run.row = row;
		metric = metric_of(&run);
		row->per_instruction = NAN;
		if (row->sum.count && !is_kind(&run.events[row->event], SEP_GENERIC_INSTRUCTIONS))
			row->per_instruction =
				row->sum.scaled / count_beside(&run, SEP_GENERIC_INSTRUCTIONS);
		if (isfinite(metric.value) && (row->sum.running_ns || !row->sum.enabled_ns))
			row->metric = metric;
	}
}

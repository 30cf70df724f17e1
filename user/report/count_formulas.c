// SPDX-License-Identifier: GPL-2.0
#include "report/count_formulas.h"

#include <math.h>
#include <sys/param.h>

#include "base/idmap.h"
#include "base/text.h"
#include "metrics/operands.h"
#include "profile/filter.h"

#define ANY_GROUP 0

struct count_formulas {
	struct view *view;
	struct metric_choice choice;
	struct count_span run;
	bool has_hardware, has_groups;
	unsigned int nr_served[HISTOGRAM_MAX_CORES][TB7_MAX_EVENTS];	/* metrics, by leader */

	/* What has been looked up, which is the same for every interval. */
	struct idmap lookups;

	ARRAY(int) answers;
	ARRAY(const char *) reasons;	/* each text once */
};

/* The evaluation of one figure. */
struct evaluation {
	struct count_formulas *all;
	size_t core;
	const struct count_span *span;
	struct metric_figure *figure;
	uint64_t group;			/* that counts are taken from now */
	int last;			/* hardware event; or -1 */
	bool apart;
	const struct operand *absent, *brief;
	struct formula_counts whole, part;
};

static const struct tb7_event *events_of(const struct count_formulas *all)
{
	return all->view->profile->events.items;
}

/* On a hybrid CPU a group is of one type of core, and was never enabled on the others. */
static bool is_of_core(const struct count_formulas *all, size_t core, size_t event)
{
	return !events_of(all)[event].group || all->run.sums[core][event].enabled_ns;
}

/* Among the events that count @operand, the one that ran for longest; or -1. */
static int search_event(const struct count_formulas *all, size_t core, uint64_t group,
			const struct operand *operand)
{
	const struct tb7_event *events = events_of(all);
	size_t count = all->view->profile->events.count;
	const struct count_sum *sums = all->run.sums[core];
	int best = operand_find(operand, events, count), first = best;

	if (first < 0 || operand->kind != OPERAND_CORE)
		return first;
	best = -1;
	for (size_t i = 0; i < count; i++)
		if (!strcmp(events[i].name, events[first].name) && is_of_core(all, core, i) &&
		    (group == ANY_GROUP || events[i].group == group) &&
		    (best < 0 || sums[i].running_ns > sums[best].running_ns))
			best = (int)i;
	return best;
}

/* Where the answer for this key is kept. It is new if *@known is false. */
static size_t answer_for(struct count_formulas *all, uint64_t first, uint64_t second, bool *known)
{
	size_t number = idmap_get(&all->lookups, first, second);

	*known = number < all->answers.count;
	if (!*known)
		*array_push(&all->answers) = -1;
	return number;
}

static int find_event(struct count_formulas *all, size_t core, uint64_t group,
		      const struct operand *operand)
{
	bool known;
	size_t at = answer_for(all, group, operand_index(operand) * HISTOGRAM_MAX_CORES + core,
			       &known);

	if (!known)
		all->answers.items[at] = search_event(all, core, group, operand);
	return all->answers.items[at];
}

static bool group_has(struct count_formulas *all, size_t core, uint64_t group,
		      const struct operands *operands)
{
	array_for_each(operand, operands)
		if ((*operand)->kind == OPERAND_CORE && find_event(all, core, group, *operand) < 0)
			return false;
	return true;
}

static bool is_leader(const struct count_formulas *all, size_t core, size_t event)
{
	const struct tb7_event *events = events_of(all);

	return events[event].group && (!event || events[event - 1].group != events[event].group) &&
	       is_of_core(all, core, event);
}

/* Shares that are from one group add up, so the group that serves the most metrics is preferred. */
static void rank_groups(struct count_formulas *all, size_t core)
{
	const struct core_metrics *metrics = &all->choice.items[core];

	array_for_each(formula, &metrics->formulas) {
		struct operands __autofree operands = {};

		formula_operands(*formula, &metrics->machine, &operands);
		for (size_t i = 0; i < all->view->profile->events.count; i++)
			all->nr_served[core][i] +=
				is_leader(all, core, i) &&
				group_has(all, core, events_of(all)[i].group, &operands);
	}
}

/* The leader of the best group that has all the hardware events of @node; or -1. */
static int search_group(struct count_formulas *all, size_t core, uint16_t node)
{
	struct operands __autofree operands = {};
	const unsigned int *nr_served = all->nr_served[core];
	int best = -1;

	formula_part_operands(node, &all->choice.items[core].machine, &operands);
	for (size_t i = 0; i < all->view->profile->events.count; i++)
		if (is_leader(all, core, i) && (best < 0 || nr_served[i] > nr_served[best]) &&
		    group_has(all, core, events_of(all)[i].group, &operands))
			best = (int)i;
	return best;
}

static const struct formula_counts *narrow(void *context, uint16_t node)
{
	struct evaluation *evaluation = context;
	struct count_formulas *all = evaluation->all;
	uint64_t key = (formula_data.nr_operands + node) * HISTOGRAM_MAX_CORES + evaluation->core;
	bool known;
	size_t at = answer_for(all, ANY_GROUP, key, &known);
	int member = known ? all->answers.items[at] : search_group(all, evaluation->core, node);

	all->answers.items[at] = member;
	evaluation->group = member < 0 ? ANY_GROUP : events_of(all)[member].group;
	return member < 0 ? NULL : &evaluation->part;
}

/* The direct engine has no groups, but gives the events of one turn the very same time. */
static bool ran_together(const struct evaluation *evaluation, int first, int second)
{
	const struct tb7_event *events = events_of(evaluation->all);
	const struct count_sum *sums = evaluation->span->sums[evaluation->core];
	const struct count_sum *a = &sums[first], *b = &sums[second];

	if (a->running_ns >= a->enabled_ns && b->running_ns >= b->enabled_ns)
		return true;
	if (events[first].group || events[second].group)
		return events[first].group == events[second].group;
	return a->running_ns == b->running_ns;
}

/* The times are pooled, since a thread can be on one CPU for less than one turn. */
static double count_of(void *context, const struct operand *operand)
{
	struct evaluation *evaluation = context;
	const struct count_sum *sum;
	int event;

	if (operand->kind == OPERAND_DURATION)
		return evaluation->span->seconds;
	event = find_event(evaluation->all, evaluation->core, evaluation->group, operand);
	if (event < 0) {
		evaluation->absent = operand;
		return NAN;
	}
	sum = &evaluation->span->sums[evaluation->core][event];
	if (operand->kind == OPERAND_CORE) {
		evaluation->apart |= evaluation->last >= 0 &&
				     !ran_together(evaluation, evaluation->last, event);
		evaluation->last = event;
	}
	if (sum->running_ns >= sum->enabled_ns)
		return (double)sum->count;
	evaluation->figure->running = MIN(evaluation->figure->running,
					  (double)sum->running_ns / (double)sum->enabled_ns);
	if (sum->running_ns >= METRIC_LEAST_NS)
		return (double)sum->count * (double)sum->enabled_ns / (double)sum->running_ns;
	evaluation->brief = operand;
	return NAN;
}

static const char *keep_reason(struct count_formulas *all, char *text)
{
	array_for_each(reason, &all->reasons) {
		if (!strcmp(*reason, text)) {
			free(text);
			return *reason;
		}
	}
	*array_push(&all->reasons) = profile_adopt(all->view->profile, text);
	return all->reasons.items[all->reasons.count - 1];
}

static bool is_idle(const struct count_formulas *all, const struct count_span *span, size_t core)
{
	for (size_t i = 0; i < all->view->profile->events.count; i++)
		if (span->sums[core][i].count)
			return false;
	return true;
}

static char *why_missing(const struct evaluation *evaluation)
{
	const struct operand *absent = evaluation->absent;
	char *lacks = formula_lacks(evaluation->figure->formula, evaluation->whole.machine);

	if (lacks)
		return reconcat(lacks, "needs ", lacks, NULL);
	if (absent && absent->kind == OPERAND_CORE && !evaluation->all->has_hardware)
		return xstrdup("needs a PMU, and no hardware event was counted");
	if (is_idle(evaluation->all, evaluation->span, evaluation->core))
		return xstrdup("nothing ran");
	if (absent)
		return xasprintf("needs %s%s, which was not counted", formula_text(absent->name),
				 operand_suffix(absent));
	if (evaluation->brief)
		return xasprintf("its events had the counters for less than %d ms",
				 (int)(METRIC_LEAST_NS / NSEC_PER_MSEC));
	return xstrdup("a count that it divides by is 0");
}

static void evaluate(struct count_formulas *all, size_t core, const struct count_span *span,
		     struct metric_figure *figure)
{
	const struct formula_machine *machine = &all->choice.items[core].machine;
	struct evaluation evaluation = {
		.all = all, .core = core, .span = span, .figure = figure, .last = -1,
		.whole = { machine, count_of, &evaluation, all->has_groups ? narrow : NULL },
		.part = { machine, count_of, &evaluation, NULL },
	};
	double running;

	figure->running = 1;
	figure->value = formula_value(figure->formula, &evaluation.whole) *
			formula_scale(figure->formula);
	figure->together = !evaluation.apart;
	/* Some formulas take a division by 0 for 0. */
	if (!isfinite(figure->value) || (evaluation.last >= 0 && is_idle(all, span, core))) {
		figure->value = NAN;
		figure->missing = keep_reason(all, why_missing(&evaluation));
		return;
	}
	running = figure->running;
	figure->verdict = formula_verdict(figure->formula, &evaluation.whole);
	figure->running = running;
}

void count_formulas_evaluate(struct count_formulas *all, const struct count_span *span,
			     struct metric_figures *figures)
{
	span = span ?: &all->run;
	array_for_each(core, &all->choice) {
		if (!(core->machine.constants[CONSTANT_COUNTED_CPUS] > 0))
			continue;
		array_for_each(formula, &core->formulas) {
			struct metric_figure *figure = array_push(figures);

			*figure = (struct metric_figure){
				.formula = *formula, .core = core->core,
				.start = span->start, .end = span->end,
			};
			evaluate(all, (size_t)(core - all->choice.items), span, figure);
		}
	}
}

static void add_core(struct count_formulas *all, size_t core)
{
	const struct histogram *histogram = all->view->histogram;
	const struct profile *profile = all->view->profile;
	unsigned int nr_cpus = 0, nr_own = 0;

	for (size_t cpu = 0; cpu < profile->cpus.count; cpu++) {
		bool sampled = profile->cpus.items[cpu].sampled;

		nr_cpus += sampled;
		nr_own += sampled && filter_has_cpu(profile->filter, cpu) &&
			  histogram_core_of(histogram, cpu) == core;
	}
	/* The file lists CPUs that were offline too. */
	nr_own = MIN(nr_own, profile->run.nr_cpus ?: nr_own);
	metric_choice_add_core(&all->choice, &profile->run,
			       histogram->nr_cores ? histogram->cores[core] : "", nr_cpus, nr_own);
}

/* A type of core on which nothing ran keeps only the metrics that no other can give. */
static void drop_idle(struct count_formulas *all, size_t core)
{
	struct formula_list *list = &all->choice.items[core].formulas;
	size_t kept = 0;

	array_for_each(formula, list) {
		bool elsewhere = false;

		for (size_t other = 0; other < all->choice.count; other++)
			elsewhere |= !is_idle(all, &all->run, other) &&
				     formula_find(all->choice.items[other].machine.table,
						  formula_text((*formula)->name));
		if (!elsewhere)
			list->items[kept++] = *formula;
	}
	list->count = kept;
}

struct count_formulas *count_formulas_open(struct view *view, const char *names, bool strict,
					   struct error *err)
{
	struct count_formulas *all = xcalloc(1, sizeof(*all));

	all->view = view;
	count_span_of_run(&all->run, view);
	array_for_each(event, &view->profile->events) {
		all->has_hardware |= event->kind == SEP_EVENT_GENERIC ||
				     event->kind == SEP_EVENT_RAW;
		all->has_groups |= event->group;
	}
	for (size_t core = 0; core < MAX(view->histogram->nr_cores, 1); core++)
		add_core(all, core);
	if (metric_choice_parse(&all->choice, names, err)) {
		if (strict) {
			count_formulas_close(all);
			return NULL;
		}
		view_warn(view, "unknown_metric", "a metric of the collection is left out: %s",
			  err->text);
	}
	for (size_t core = 0; core < all->choice.count; core++) {
		if (is_idle(all, &all->run, core))
			drop_idle(all, core);
		rank_groups(all, core);
	}
	return all;
}

void count_formulas_close(struct count_formulas *all)
{
	if (!all)
		return;
	metric_choice_free(&all->choice);
	idmap_free(&all->lookups);
	free(all->answers.items);
	free(all->reasons.items);
	free(all);
}

// SPDX-License-Identifier: GPL-2.0
/* -metrics: the events that a collection needs for them. */
#include "cli/metrics.h"

#include "events/x86_platform.h"
#include "metrics/operands.h"

static int add_operands(const struct operands *operands, bool of_threshold,
			struct request *request, struct error *err)
{
	array_for_each(operand, operands) {
		struct event_list *list = &request->events;
		unsigned int before = list->count;

		if ((*operand)->kind == OPERAND_DURATION)
			continue;
		/* The report says which metrics lack an event that this kernel cannot encode. */
		if (operand_add(*operand, list, err) < 0 && list->count == EVENTS_MAX)
			return error_set(err, STATUS_USAGE,
					 "these metrics need more than %d events. Count them in several runs.",
					 EVENTS_MAX);
		if (list->count == before)
			continue;
		list->events[before].of_metric = true;
		list->events[before].of_threshold = of_threshold;
		if (request->fallback.count && (*operand)->kind == OPERAND_SOFTWARE &&
		    operand_add(*operand, &request->fallback, err) >= 0)
			request->fallback.events[request->fallback.count - 1].of_metric = true;
	}
	return 0;
}

/* Nothing is counted for a value or a threshold that also needs what sep cannot count. */
static int add_formulas(struct request *request, bool thresholds, struct error *err)
{
	array_for_each(core, &request->metrics) {
		array_for_each(formula, &core->formulas) {
			struct operands __autofree operands = {};

			if (!formula_operands(*formula, &core->machine, &operands) ||
			    (thresholds &&
			     !formula_threshold_operands(*formula, &core->machine, &operands)))
				continue;
			if (add_operands(&operands, thresholds, request, err))
				return -1;
		}
	}
	return 0;
}

int read_metrics(const struct options *options, struct request *request, bool has_target,
		 struct error *err)
{
	const struct processor *processor = processor_get();
	struct tb7_run run = { .target_pid = has_target };

	platform_describe(&run);
	for (unsigned int i = 0; i < processor->nr_cores; i++)
		metric_choice_add_core(&request->metrics, &run, processor->cores[i].name,
				       cpumask_count(&request->cpus), 0);
	request->metric_names = options->metrics;
	return metric_choice_parse(&request->metrics, options->metrics, err) ?:
	       add_formulas(request, false, err) ?: add_formulas(request, true, err);
}

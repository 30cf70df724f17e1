// SPDX-License-Identifier: GPL-2.0
/* -ec, -atype, -lbr and -sam: what a collection counts. */

#include "base/log.h"
#include "base/text.h"
#include "base/util.h"
#include "cli/event_limits.h"
#include "cli/events.h"
#include "cli/metrics.h"
#include "cli/vtune_names.h"
#include "events/modifiers.h"
#include "events/x86_cpuid.h"
#include "metrics/metrics.h"
#include "metrics/tma_tree.h"

#define MAX_FACTOR	1000
/* What a bare "perf stat" counts, after its clock. */
#define COUNTED_SOFTWARE "context-switches,cpu-migrations,page-faults"
#define COUNTED_HARDWARE "cycles,instructions,branches,branch-misses"
#define BRANCH_MODES	(SEP_BRANCH_USER | SEP_BRANCH_KERNEL)

/* Reports give percentages of the first event, so that must be the analysis's, not -ec's. */
static void put_first(struct event_list *list, const char *name)
{
	for (unsigned int i = 1; i < list->count; i++) {
		struct event event = list->events[i];

		if (strcmp(event.name, name) != 0)
			continue;
		memmove(&list->events[1], &list->events[0], i * sizeof(event));
		list->events[0] = event;
		return;
	}
}

/* Without a PMU, an analysis has a clock and whatever else -ec has named. */
static int read_fallback(const char *named, struct event_list *list, struct error *err)
{
	if (named && events_parse(list, named, err))
		return -1;
	for (unsigned int i = 0; i < list->count; i++) {
		if (list->events[i].spec.kind == SEP_EVENT_CLOCK) {
			put_first(list, list->events[i].name);
			return 0;
		}
	}
	if (events_parse(list, EVENTS_CLOCK, err))
		return -1;
	put_first(list, EVENTS_CLOCK);
	return 0;
}

static int read_levels(const struct options *options, const struct analysis *analysis,
		       struct request *request, struct error *err)
{
	const char *text = options->values[OPT_TMA_LEVEL];
	uint64_t levels;

	if (!text)
		return 0;
	if (!analysis || !analysis->levels)
		return error_set(err, STATUS_USAGE,
				 "-td-level is for an analysis with a top-down tree. Give '-atype uarch-exploration'.");
	if (!parse_u64(text, &levels) || !levels || levels > TMA_MAX_LEVEL)
		return error_set(err, STATUS_USAGE, "bad level %s. -td-level takes 1 to %d.",
				 quoted(text), TMA_MAX_LEVEL);
	request->tma_levels = (unsigned int)levels;
	return 0;
}

static int read_analysis(const struct options *options, struct request *request, struct error *err)
{
	const struct analysis *analysis =
		analysis_find(vtune_analysis_ours(options->values[OPT_ANALYSIS]));
	bool hardware_named;
	uint32_t roles;

	if (!analysis) {
		options_keyword(options, OPT_ANALYSIS, err);
		return error_set(err, STATUS_USAGE, "%s 'sep -atypelist' describes them.",
				 err->text);
	}
	if (request->counting && analysis_needs_samples(analysis))
		return error_set(err, STATUS_USAGE,
				 "the analysis %s needs samples, and -count takes none. Use -start.",
				 quoted(options->values[OPT_ANALYSIS]));
	request->analysis = analysis->names[0];
	if (!request->counting)
		request->stacks = analysis->stacks;

	/* -ec is read first, so that its settings win for an event that the analysis has too. */
	if (options->events && events_parse(&request->events, options->events, err))
		return -1;
	hardware_named = events_count_hardware(&request->events);
	if (read_levels(options, analysis, request, err) ||
	    analysis_add_events(analysis, request->tma_levels, &request->events, &roles, err))
		return -1;
	put_first(&request->events, analysis->roles & ROLES_CPI ? "cycles" : EVENTS_CLOCK);
	if (analysis->essential && !(roles & analysis->essential))
		log_info("this CPU has no events for %s, so only its time and CPI are taken. %s",
			 request->analysis,
			 processor_lacks_table() ?: "'sep -atypelist' shows what it has.");
	if (analysis->kind == ANALYSIS_THREADING && events_add_wait(&request->events, err))
		return -1;
	if (analysis->needs_pmu || hardware_named || !events_count_hardware(&request->events))
		return 0;
	return read_fallback(options->events, &request->fallback, err);
}

static void set_branches(struct event *event, uint32_t branches)
{
	struct sep_event *spec;

	if (!(branches & BRANCH_MODES))
		branches |= (event->spec.flags & SEP_EVENT_USER ? SEP_BRANCH_USER : 0) |
			    (event->spec.flags & SEP_EVENT_KERNEL ? SEP_BRANCH_KERNEL : 0);
	event_for_each_encoding(spec, event)
		spec->branches = branches;
}

static int read_branches(const struct options *options, struct request *request, struct error *err)
{
	const char *text = options->values[OPT_LBR];
	struct event_list *list = &request->events;
	const struct event *first = events_first_hardware(list);
	bool marked = false;
	uint32_t branches;

	if (branches_parse(text, &branches, err))
		return -1;
	if (!first)
		return error_set(err, STATUS_USAGE,
				 "-lbr %s needs a hardware event to sample on. Add one, as in -ec cycles.",
				 quoted(text));
	if (branches & SEP_BRANCH_CALL_STACK) {
		if (options->names[OPT_DWARF] || options->values[OPT_STACKS])
			return error_set(err, STATUS_USAGE,
					 "-lbr %s takes the stacks itself. Leave out -g and -stacks.",
					 quoted(text));
		request->stacks = STACKS_LBR;
	}
	for (unsigned int i = 0; i < list->count; i++) {
		if (list->events[i].spec.branches)
			set_branches(&list->events[i], branches);
		marked |= list->events[i].spec.branches != 0;
	}
	if (!marked)
		set_branches(&list->events[first - list->events], branches);
	/* cpu-clock has no branch records, so there is no falling back to it. */
	request->fallback.count = 0;
	return 0;
}

static int read_factor(const char *text, struct request *request, struct error *err)
{
	uint64_t billionths;

	if (!parse_decimal(text, &billionths) || billionths < NSEC_PER_SEC / MAX_FACTOR ||
	    billionths > NSEC_PER_SEC * MAX_FACTOR)
		return error_set(err, STATUS_USAGE,
				 "bad factor %s. -sam takes a number from %g to %d.", quoted(text),
				 1.0 / MAX_FACTOR, MAX_FACTOR);
	request->events.period_factor = (double)billionths / NSEC_PER_SEC;
	request->fallback.period_factor = request->events.period_factor;
	return 0;
}

/* @by_default: the list is sep's own, and needs only its first event. */
static void count_only(struct event_list *list, bool by_default)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < list->count; i++) {
		struct event *event = &list->events[i];
		struct sep_event *spec;

		/* But for the tree's, optional events serve only for their samples' data. */
		if (event->optional && !event->tma_level)
			continue;
		event->counted_only = true;
		event->optional |= (by_default && i) || event->of_metric;
		event_for_each_encoding(spec, event) {
			spec->flags &= ~SEP_EVENT_MEMORY;
			spec->precise = 0;
			spec->branches = 0;
		}
		list->events[kept++] = *event;
	}
	list->count = kept;
}

static bool has_target(const struct options *options)
{
	const char *const *values = options->values;

	return !options->names[OPT_SYSTEM_WIDE] &&
	       (options->program || values[OPT_APP] || values[OPT_TARGET_PID] ||
		values[OPT_TARGET_PROCESS] || values[OPT_CGROUP]);
}

static int read_counted_defaults(const struct options *options, struct request *request,
				 struct error *err)
{
	if (events_parse(&request->fallback, has_target(options) ? EVENTS_TASK_CLOCK : EVENTS_CLOCK,
			 err) ||
	    (!options->metrics && events_parse(&request->fallback, COUNTED_SOFTWARE, err)))
		return -1;
	request->events = request->fallback;
	return options->metrics ? 0 : events_parse(&request->events, COUNTED_HARDWARE, err);
}

static int read_list(const struct options *options, struct request *request, struct error *err)
{
	if (options->values[OPT_ANALYSIS])
		return read_analysis(options, request, err);
	if (read_levels(options, NULL, request, err))
		return -1;
	if (options->events)
		return events_parse(&request->events, options->events, err);
	if (request->counting)
		return read_counted_defaults(options, request, err);
	return events_parse(&request->events, EVENTS_DEFAULT, err) ?:
	       events_parse(&request->fallback, EVENTS_CLOCK, err);
}

/* Complains of options that apply to none of the events. */
static int check_uses(const struct options *options, const struct event_list *list,
		      struct error *err)
{
	bool branches = false, follows_frequency = false;

	for (unsigned int i = 0; i < list->count; i++) {
		branches |= list->events[i].spec.branches != 0;
		follows_frequency |= !list->events[i].spec.period;
	}
	if (!branches && strstr(options->values[OPT_PERF_SCRIPT] ?: "", "brstack"))
		return error_set(err, STATUS_USAGE,
				 "the field brstack of -perf-script needs branch records. Add -lbr no_filter:usr.");
	if (!follows_frequency && options->names[OPT_FREQUENCY])
		log_info("-freq has no effect, as each event has a period of its own. :sa= or -sam changes that.");
	return 0;
}

int read_events(const struct options *options, struct request *request, struct error *err)
{
	const char *factor = options->values[OPT_PERIOD_FACTOR];

	request->events_named = options->events;
	if (read_list(options, request, err))
		return -1;
	if (!events_count_hardware(&request->events))
		request->fallback = request->events;
	if (options->metrics && read_metrics(options, request, has_target(options), err))
		return -1;
	if (limit_events(options, request, err))
		return -1;
	if (request->counting) {
		bool by_default = !request->events_named && !request->analysis;

		count_only(&request->events, by_default);
		count_only(&request->fallback, by_default);
	}
	if (options->values[OPT_LBR] && read_branches(options, request, err))
		return -1;
	if (check_uses(options, &request->events, err))
		return -1;
	return factor ? read_factor(factor, request, err) : 0;
}

// SPDX-License-Identifier: GPL-2.0
#include "metrics/grouping.h"

#include "events/x86_cpuid.h"
#include "metrics/operands.h"

#define MOST_MEMBERS 24	/* more than any core has counters */

/* Indexes into the ungrouped list, for one type of core. */
struct event_set {
	unsigned int core, count;
	uint8_t events[MOST_MEMBERS];
};

TAGGED_ARRAY(event_sets, struct event_set);

struct grouping {
	const struct event_list *list;
	const struct counter_test *test;
	int *events;			/* by operand: 1 more than its index in @list, -1, or 0 */
	unsigned int core;		/* whose formulas are being split */
	struct event_sets parts, groups;
	bool needed[CORES_MAX][EVENTS_MAX], placed[CORES_MAX][EVENTS_MAX];
	int spare;			/* how many more repeats the list has room for */
};

/* False if that type of core lacks @event. */
static bool encode_for(const struct event *event, unsigned int core, struct sep_event *spec)
{
	uint32_t pmu_type = processor_get()->cores[core].pmu_type;

	*spec = event->spec;
	for (unsigned int i = 0; i < event->nr_aliases && spec->pmu_type != pmu_type; i++)
		*spec = event->aliases[i];
	if (!event_is_hardware(spec) || (spec->pmu_type && spec->pmu_type != pmu_type))
		return false;
	spec->pmu_type = pmu_type;
	return true;
}

static bool set_has(const struct event_set *set, unsigned int event)
{
	return memchr(set->events, (int)event, set->count);
}

static bool set_add(struct event_set *set, unsigned int event)
{
	if (set_has(set, event))
		return true;
	if (set->count == MOST_MEMBERS)
		return false;
	set->events[set->count++] = (uint8_t)event;
	return true;
}

static bool set_join(struct event_set *set, const struct event_set *more)
{
	for (unsigned int i = 0; i < more->count; i++)
		if (!set_add(set, more->events[i]))
			return false;
	return true;
}

static bool set_fits(const struct grouping *grouping, const struct event_set *set)
{
	struct sep_event specs[MOST_MEMBERS];

	for (unsigned int i = 0; i < set->count; i++)
		encode_for(&grouping->list->events[set->events[i]], set->core, &specs[i]);
	return set->count < 2 ||
	       grouping->test->fits(grouping->test->context, set->core, specs, set->count);
}

static bool all_fit(const struct grouping *grouping, size_t nr_cores, bool with_thresholds)
{
	const struct event_list *list = grouping->list;

	for (unsigned int core = 0; core < nr_cores; core++) {
		struct event_set all = { .core = core };
		struct sep_event spec;

		for (unsigned int i = 0; i < list->count; i++)
			if ((with_thresholds || !list->events[i].of_threshold) &&
			    encode_for(&list->events[i], core, &spec) && !set_add(&all, i))
				return false;
		if (!set_fits(grouping, &all))
			return false;
	}
	return true;
}

static bool is_covered(const struct event_sets *sets, const struct event_set *part)
{
	array_for_each(set, sets) {
		struct event_set both = *set;

		if (set->core == part->core && set_join(&both, part) && both.count == set->count)
			return true;
	}
	return false;
}

static int event_of(struct grouping *grouping, const struct operand *operand)
{
	int *known = &grouping->events[operand_index(operand)];

	if (!*known)
		*known = operand_find_listed(operand, grouping->list) + 1 ?: -1;
	return *known - 1;
}

static bool take_part(void *context, const struct operands *operands)
{
	struct grouping *grouping = context;
	struct event_set part = { .core = grouping->core };

	array_for_each(operand, operands) {
		int event = event_of(grouping, *operand);

		if ((*operand)->kind == OPERAND_CORE && event >= 0 &&
		    !set_add(&part, (unsigned int)event))
			return false;
	}
	if (!part.count || is_covered(&grouping->parts, &part))
		return true;
	if (!set_fits(grouping, &part))
		return false;
	*array_push(&grouping->parts) = part;
	for (unsigned int i = 0; i < part.count; i++) {
		grouping->spare -= !grouping->needed[part.core][part.events[i]];
		grouping->needed[part.core][part.events[i]] = true;
	}
	return true;
}

static int compare_parts(const void *left, const void *right)
{
	const struct event_set *a = left, *b = right;

	return compare_u64(a->core, b->core) ?: compare_u64(b->count, a->count) ?:
	       memcmp(a->events, b->events, a->count);
}

/* How many events of @part would be in the list once more, if it joined @group. */
static int count_repeats(const struct grouping *grouping, const struct event_set *group,
			 const struct event_set *part)
{
	int repeats = 0;

	for (unsigned int i = 0; i < part->count; i++)
		repeats += grouping->placed[part->core][part->events[i]] &&
			   !set_has(group, part->events[i]);
	return repeats;
}

/* Into the group that it adds the least to, or else a new one. False if the list has no room. */
static bool place(struct grouping *grouping, const struct event_set *part)
{
	struct event_set fresh = { .core = part->core }, *best = NULL;
	unsigned int least = UINT32_MAX;

	array_for_each(group, &grouping->groups) {
		struct event_set both = *group;

		if (group->core == part->core && set_join(&both, part) &&
		    both.count - group->count < least &&
		    (both.count == group->count || set_fits(grouping, &both))) {
			best = group;
			least = both.count - group->count;
		}
	}
	if (count_repeats(grouping, best ?: &fresh, part) > grouping->spare)
		return false;
	if (!best) {
		best = array_push(&grouping->groups);
		*best = fresh;
	}
	grouping->spare -= count_repeats(grouping, best, part);
	set_join(best, part);
	for (unsigned int i = 0; i < part->count; i++)
		grouping->placed[part->core][part->events[i]] = true;
	return true;
}

static void place_apart(struct grouping *grouping, const struct event_set *part)
{
	for (unsigned int i = 0; i < part->count; i++)
		if (!grouping->placed[part->core][part->events[i]])
			place(grouping, &(struct event_set){ part->core, 1, { part->events[i] } });
}

static bool is_replaced(const struct event *event)
{
	return event->of_metric && event_is_hardware(&event->spec);
}

static void write_groups(const struct grouping *grouping, struct event_list *list)
{
	const struct event *events = grouping->list->events;

	list->count = 0;
	for (unsigned int i = 0; i < grouping->list->count; i++)
		if (!is_replaced(&events[i]))
			list->events[list->count++] = events[i];
	array_for_each(group, &grouping->groups) {
		for (unsigned int i = 0; i < group->count; i++) {
			struct event *member = &list->events[list->count++];

			*member = events[group->events[i]];
			encode_for(&events[group->events[i]], group->core, &member->spec);
			member->nr_aliases = 0;
			member->group = (unsigned int)(group - grouping->groups.items) + 1;
		}
	}
}

void metric_events_group(struct event_list *list, const struct metric_choice *choice,
			 const struct counter_test *test)
{
	struct event_list __autofree *ungrouped = xmemdup(list, sizeof(*list), sizeof(*list));
	int __autofree *events = xcalloc(formula_data.nr_operands, sizeof(*events));
	struct grouping grouping = {
		.list = ungrouped, .test = test, .events = events, .spare = EVENTS_MAX
	};

	if (all_fit(&grouping, choice->count, true))
		return;
	/* Exact values are worth more than the verdicts of some thresholds. */
	if (all_fit(&grouping, choice->count, false)) {
		for (unsigned int i = list->count; i--;)
			if (list->events[i].of_threshold)
				events_remove(list, i);
		return;
	}
	for (unsigned int i = 0; i < list->count; i++)
		grouping.spare -= !is_replaced(&list->events[i]);
	array_for_each(core, choice) {
		array_for_each(formula, &core->formulas)
			formula_split(*formula, &core->machine, take_part, &grouping);
		grouping.core++;
	}
	array_sort(grouping.parts.items, grouping.parts.count, sizeof(struct event_set),
		   compare_parts);
	/* On a hybrid CPU there may be no room even for each type of core's own events. */
	if (grouping.spare >= 0) {
		array_for_each(part, &grouping.parts)
			if (!place(&grouping, part))
				place_apart(&grouping, part);
		write_groups(&grouping, list);
	}
	free(grouping.parts.items);
	free(grouping.groups.items);
}

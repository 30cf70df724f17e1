// SPDX-License-Identifier: GPL-2.0
#include "metrics/tma_events.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "events/names.h"
#include "events/x86_platform.h"
#include "metrics/tma_tree.h"

#define MOST_MEMBERS	16
#define MOST_TRIED	3	/* of the latest groups, for room */
/* A table gives a period of at least this to an event that can occur in every cycle. */
#define FREQUENT_PERIOD	1000003
/* These are rare, whatever their table says. */
#define RARE		"*@(resync|ASSIST)*"
#define RARE_FACTOR	0.1
#define SLOT_FACTOR	2
/* Sampling is denser by one for so many groups, since each has the counters for a shorter time. */
#define GROUPS_PER_STEP	4
#define MOST_DENSITY	3

/* These can occur several times in a cycle, unless they have a counter mask. */
static const char *const per_slot[] = {
	"TOPDOWN*", "UOPS_@(ISSUED|RETIRED|EXECUTED|DISPATCHED|DECODED|NOT_DELIVERED)*",
	"IDQ*.@(CORE|*_UOPS)", "LSD.UOPS", "INST_RETIRED.*", "@(FP_ARITH|INT_VEC|ISSUE_SLOTS)*",
	"MEM_@(INST|UOP|UOPS)_RETIRED.@(ANY|ALL_*)", "branches", "BR_INST_RETIRED.*",
	"de_@(no_dispatch_per_slot|src_op_disp).*", "ex_ret_ops",
};

/*
 * An event's period, in periods of cycles. A sample of each should weigh about the same in the
 * formulas, which take a rare event for ten cycles or more.
 */
static double period_factor(const struct event *event)
{
	if (event->spec.config & SELECT_EDGE || !fnmatch(RARE, event->name, FNM_EXTMATCH))
		return RARE_FACTOR;
	if (event->spec.config & SELECT_CMASK)
		return 1;
	for (size_t i = 0; i < ARRAY_SIZE(per_slot); i++)
		if (!fnmatch(per_slot[i], event->name, FNM_EXTMATCH))
			return SLOT_FACTOR;
	return !event->spec.period || event->spec.period >= FREQUENT_PERIOD ? 1 : RARE_FACTOR;
}

TAGGED_ARRAY(indexes, int);

struct planning {
	struct event_list *list;
	const struct core *core;
	struct tma_tree tree;
	bool *added;		/* by input */
	unsigned int nr_parts;
};

/* The user's and the analysis's own events serve the tree too. */
static bool is_listed(const struct event_list *list, const char *name)
{
	const struct generic_event *generic = generic_find(name);

	for (const struct event *event = list->events; event < list->events + list->count; event++)
		if (!event->tma_level && (!strcmp(event->name, name) ||
					  (generic && generic == generic_find(event->name))))
			return true;
	return false;
}

/* False if this kernel cannot encode @name for the core. */
static bool encode(struct event *event, const char *name, const struct core *core)
{
	struct event_list __autofree *parsed = xcalloc(1, sizeof(*parsed));
	struct error ignored;

	if (events_parse(parsed, name, &ignored))
		return false;
	*event = parsed->events[0];
	for (unsigned int i = 0; i < event->nr_aliases; i++)
		if (event->aliases[i].pmu_type == core->pmu_type)
			event->spec = event->aliases[i];
	if (event->spec.pmu_type && event->spec.pmu_type != core->pmu_type)
		return false;
	event->nr_aliases = 0;
	event->period_factor = period_factor(event);
	event->spec.pmu_type = core->pmu_type;
	event->spec.period = 0;
	event->spec.precise = 0;
	event->spec.flags &= ~SEP_EVENT_MEMORY;
	return true;
}

static int add_node(struct planning *planning, const struct tma_node *node, struct error *err)
{
	struct event_list *list = planning->list;

	planning->nr_parts++;
	array_for_each(input, &node->inputs) {
		const char *name = planning->tree.inputs.items[*input].event;
		struct event event;

		if (!node->countable || planning->added[*input] || is_listed(list, name) ||
		    !encode(&event, name, planning->core))
			continue;
		if (list->count == EVENTS_MAX)
			return error_set(err, STATUS_USAGE,
					 "with the top-down tree there are more than %d events. Name fewer, or lower -td-level.",
					 EVENTS_MAX);
		planning->added[*input] = true;
		event.tma_level = node->level ?: TMA_MAX_LEVEL;
		event.tma_part = planning->nr_parts;
		event.optional = node->level != 1;
		list->events[list->count++] = event;
	}
	return 0;
}

static int add_core(struct planning *planning, unsigned int levels, const char *names,
		    struct error *err)
{
	struct tma_tree *tree = &planning->tree;
	char __autofree *copy = xstrdup(names ?: "");
	bool __autofree *added = NULL;
	struct indexes __autofree named = {};

	for (char *rest = copy; rest && *rest;)
		*array_push(&named) = tma_tree_find(tree, strsep(&rest, ","));
	added = xcalloc(tree->inputs.count + 1, sizeof(*added));
	planning->added = added;
	for (unsigned int level = 1; level <= levels; level++)
		array_for_each(node, &tree->nodes)
			if (node->level == level && add_node(planning, node, err))
				return -1;
	/* A node's threshold takes its parents' into account. */
	for (unsigned int level = 1; level <= TMA_MAX_LEVEL; level++)
		array_for_each(index, &named)
			for (int at = *index; at >= 0; at = tree->nodes.items[at].parent)
				if ((tree->nodes.items[at].level ?: TMA_MAX_LEVEL) == level &&
				    add_node(planning, &tree->nodes.items[at], err))
					return -1;
	return 0;
}

int tma_events_add(struct event_list *list, unsigned int levels, const char *names, bool *has_tree,
		   struct error *err)
{
	const struct processor *processor = processor_get();
	struct planning planning = { .list = list };
	struct tb7_run run = {};
	int failed = 0;

	*has_tree = false;
	platform_describe(&run);
	for (unsigned int i = 0; i < processor->nr_cores && !failed; i++) {
		struct formula_machine machine;

		planning.core = &processor->cores[i];
		formula_machine_init(&machine, &run, planning.core->name, 0, 0);
		tma_tree_init(&planning.tree, &machine, core_has_event, planning.core);
		*has_tree |= planning.tree.nodes.count > 0;
		failed = add_core(&planning, levels, names, err);
		tma_tree_free(&planning.tree);
	}
	return failed;
}

unsigned int tma_events_depth(const struct event_list *list)
{
	unsigned int depth = 0;

	for (unsigned int i = 0; i < list->count; i++)
		depth = MAX(depth, list->events[i].tma_level);
	return depth;
}

bool tma_events_trim(struct event_list *list)
{
	unsigned int depth = tma_events_depth(list);

	for (unsigned int i = list->count; depth > 1 && i--;)
		if (list->events[i].tma_level == depth)
			events_remove(list, i);
	return depth > 1;
}

struct group {
	unsigned int core, count;
	uint8_t members[MOST_MEMBERS];	/* indexes into the ungrouped list */
};

struct packing {
	const struct event_list *list;
	const struct counter_test *test;
	const struct event *cycles, *instructions;

	ARRAY(struct group) groups;
};

/* -metrics may have copied some into groups of its own. */
static bool is_for_packing(const struct event *event)
{
	return event->tma_level && !event->group;
}

static const struct event *find_own(const struct event_list *list, enum sep_generic_event config)
{
	for (const struct event *event = list->events; event < list->events + list->count; event++)
		if (!event->tma_level && event->spec.kind == SEP_EVENT_GENERIC &&
		    event->spec.config == config)
			return event;
	return NULL;
}

static unsigned int core_of(const struct event *event)
{
	const struct processor *processor = processor_get();
	unsigned int core = processor->nr_cores - 1;

	while (core && processor->cores[core].pmu_type != event->spec.pmu_type)
		core--;
	return core;
}

/* Beside the pinned events and, if it is to be @led, the group's own cycles. */
static bool fits(const struct packing *packing, const struct group *group, bool led)
{
	struct sep_event specs[MOST_MEMBERS + 3];
	size_t count = 0;

	specs[count++] = packing->cycles->spec;
	if (led)
		specs[count++] = packing->cycles->spec;
	if (packing->instructions)
		specs[count++] = packing->instructions->spec;
	for (unsigned int i = 0; i < group->count; i++)
		specs[count++] = packing->list->events[group->members[i]].spec;
	for (size_t i = 0; i < count; i++) {
		specs[i].pmu_type = processor_get()->cores[group->core].pmu_type;
		specs[i].period = 0;
	}
	return packing->test->fits(packing->test->context, group->core, specs, count);
}

static bool all_fit(const struct packing *packing)
{
	struct group all[CORES_MAX] = {};

	for (unsigned int i = 0; i < packing->list->count; i++) {
		const struct event *event = &packing->list->events[i];
		struct group *group = &all[core_of(event)];

		if (!event_is_hardware(&event->spec) || event == packing->cycles ||
		    event == packing->instructions)
			continue;
		if (group->count == MOST_MEMBERS)
			return false;
		group->core = core_of(event);
		group->members[group->count++] = (uint8_t)i;
	}
	for (size_t core = 0; core < CORES_MAX; core++)
		if (all[core].count && !fits(packing, &all[core], false))
			return false;
	return true;
}

static bool try_to_add(const struct packing *packing, struct group *group, unsigned int first,
		       unsigned int end)
{
	struct group both = *group;

	if (both.count + end - first > MOST_MEMBERS ||
	    both.core != core_of(&packing->list->events[first]))
		return false;
	while (first < end)
		both.members[both.count++] = (uint8_t)first++;
	if (!fits(packing, &both, true))
		return false;
	*group = both;
	return true;
}

/* Puts the events from @first to @end in one group, or else in several. False if one fits none. */
static bool place(struct packing *packing, unsigned int first, unsigned int end)
{
	struct group fresh = { .core = core_of(&packing->list->events[first]) };
	size_t count = packing->groups.count;

	for (size_t i = count - MIN(count, MOST_TRIED); i < count; i++)
		if (try_to_add(packing, &packing->groups.items[i], first, end))
			return true;
	if (try_to_add(packing, &fresh, first, end)) {
		*array_push(&packing->groups) = fresh;
		return true;
	}
	for (unsigned int i = first; i < end; i++)
		if (end - first == 1 || !place(packing, i, i + 1))
			return false;
	return true;
}

static bool place_all(struct packing *packing)
{
	const struct event *events = packing->list->events;

	for (unsigned int first = 0, end; first < packing->list->count; first = end) {
		for (end = first + 1; end < packing->list->count; end++)
			if (events[end].tma_part != events[first].tma_part || events[end].group)
				break;
		if (is_for_packing(&events[first]) && !place(packing, first, end))
			return false;
	}
	return packing->list->count + packing->groups.count <= EVENTS_MAX;
}

static void write_group(const struct packing *packing, const struct group *group,
			unsigned int number, struct event_list *list)
{
	const struct event *first = &packing->list->events[group->members[0]];
	unsigned int nr_groups = 0, density;

	array_for_each(other, &packing->groups)
		nr_groups += other->core == group->core;
	density = MIN(MAX(nr_groups / GROUPS_PER_STEP, 1), MOST_DENSITY);
	for (unsigned int i = 0; i <= group->count; i++) {
		struct event *event = &list->events[list->count++];

		*event = i ? packing->list->events[group->members[i - 1]] : *packing->cycles;
		event->group = number;
		if (!i) {
			event->tma_level = first->tma_level;
			event->spec.pmu_type = first->spec.pmu_type;
			event->spec.flags = first->spec.flags;
			event->spec.precise = 0;
			event->spec.branches = 0;
		}
		/* Everything below level 1 rests on it. */
		if (event->spec.period)
			event->spec.period = MAX(event->spec.period / density /
						 (first->tma_level == 1 ? 2 : 1), SEP_MIN_PERIOD);
	}
}

void tma_events_group(struct event_list *list, const struct counter_test *test)
{
	struct event_list __autofree *ungrouped = xmemdup(list, sizeof(*list), sizeof(*list));
	struct packing packing = {
		.list = ungrouped,
		.test = test,
		.cycles = find_own(ungrouped, SEP_GENERIC_CYCLES),
		.instructions = find_own(ungrouped, SEP_GENERIC_INSTRUCTIONS),
	};
	unsigned int number = 0;

	if (tma_events_depth(list) && packing.cycles && !all_fit(&packing) &&
	    place_all(&packing)) {
		list->count = 0;
		for (const struct event *event = ungrouped->events;
		     event < ungrouped->events + ungrouped->count; event++) {
			if (is_for_packing(event))
				continue;
			number = MAX(number, event->group);
			list->events[list->count] = *event;
			list->events[list->count++].pinned = event == packing.cycles ||
							     event == packing.instructions;
		}
		array_for_each(group, &packing.groups)
			write_group(&packing, group, ++number, list);
	}
	free(packing.groups.items);
}

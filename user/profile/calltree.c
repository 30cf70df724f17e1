// SPDX-License-Identifier: GPL-2.0
#include "profile/callpaths.h"

#include <sys/param.h>

#include "base/numbering.h"
#include "profile/stack.h"

#define BATCH 32

enum root { ROOT_WHOLE, ROOT_CUT, ROOT_WITHHELD, NR_ROOTS };

struct building {
	const struct profile *profile;
	struct callpaths *tree;
	struct numbering numbering;		/* of the nodes, by parent and function */
	uint32_t *by_frame[NR_ROOTS];		/* a node; 0 until it is needed */
	struct stack stack;

	ARRAY(uint32_t) pending;
};

static bool is_full(const struct callpaths *tree)
{
	return tree->nodes.count > CALLPATHS_MAX_NODES;
}

static uint32_t child_of(struct building *building, uint32_t parent, uint32_t function)
{
	struct callpaths *tree = building->tree;
	uint32_t node = numbering_get(&building->numbering, parent, function);

	if (node == tree->nodes.count)
		*array_push(&tree->nodes) =
			(struct call_node){ .parent = parent, .function = function };
	return node;
}

static uint32_t descend(struct building *building, uint32_t node, uint32_t location)
{
	struct stack *stack = &building->stack;

	stack->entries.count = 0;
	stack_append(stack, building->profile, location);
	for (size_t i = stack->entries.count; i--;)
		node = child_of(building, node, stack->entries.items[i].function);
	return node;
}

static enum root root_of(const struct tb7_sample *sample)
{
	if (sample->flags & TB7_SAMPLE_WITHHELD)
		return ROOT_WITHHELD;
	return sample->flags & TB7_SAMPLE_CUT ? ROOT_CUT : ROOT_WHOLE;
}

static uint32_t node_of_callers(struct building *building, const struct tb7_sample *sample)
{
	const struct profile *profile = building->profile;
	enum root root = root_of(sample);
	uint32_t *by_frame = building->by_frame[root], frame = (uint32_t)sample->frame, node;

	for (; frame && !by_frame[frame]; frame = profile->frames.items[frame].caller)
		*array_push(&building->pending) = frame;
	if (root != ROOT_WHOLE && !by_frame[frame])
		by_frame[0] = child_of(building, 0, root == ROOT_CUT ? profile->cut_function :
								       profile->withheld_function);
	node = by_frame[frame];
	while (building->pending.count && !is_full(building->tree)) {
		frame = building->pending.items[--building->pending.count];
		node = descend(building, node, profile->frames.items[frame].location);
		by_frame[frame] = node;
	}
	return node;
}

/* In steps, so that the samples' cache misses overlap. */
static void add_batch(struct building *building, const struct tb7_sample *samples, size_t count)
{
	const struct profile *profile = building->profile;
	uint32_t callers[BATCH] = {};

	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(&building->by_frame[root_of(&samples[i])][samples[i].frame]);
	for (size_t i = 0; i < count; i++) {
		if (!sample_is_main(profile, &samples[i]))
			continue;
		callers[i] = node_of_callers(building, &samples[i]);
		numbering_expect(&building->numbering, callers[i],
				 profile->locations.items[samples[i].location].function);
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t node;

		if (!sample_is_main(profile, &samples[i]))
			continue;
		node = descend(building, callers[i], (uint32_t)samples[i].location);
		building->tree->nodes.items[node].self += sample_amount(profile, &samples[i]);
	}
}

static void add_samples(void *context, const struct tb7_sample *samples, size_t count)
{
	struct building *building = context;

	for (size_t i = 0; i < count && !is_full(building->tree); i += BATCH)
		add_batch(building, samples + i, MIN(count - i, BATCH));
}

static void link_nodes(struct callpaths *tree)
{
	for (size_t i = tree->nodes.count; --i;) {
		struct call_node *node = &tree->nodes.items[i];
		struct call_node *parent = &tree->nodes.items[node->parent];

		node->total += node->self;
		parent->total += node->total;
		node->sibling = parent->child;
		parent->child = (uint32_t)i;
	}
}

int callpaths_build(struct callpaths *tree, struct profile *profile, struct error *err)
{
	struct building building = { .profile = profile, .tree = tree };
	int failed;

	*tree = (struct callpaths){};
	child_of(&building, 0, CALLPATHS_NO_KEY);
	for (int root = 0; root < NR_ROOTS; root++)
		building.by_frame[root] = xcalloc(profile->frames.count, sizeof(uint32_t));
	failed = profile_each_sample(profile, add_samples, &building, err);
	for (int root = 0; root < NR_ROOTS; root++)
		free(building.by_frame[root]);
	numbering_free(&building.numbering);
	free(building.stack.entries.items);
	free(building.pending.items);
	if (!failed && is_full(tree))
		failed = error_set(err, STATUS_FAILED,
				   "the stacks have more than %d different paths. Report a part of them, with -process or with -from and -to.",
				   CALLPATHS_MAX_NODES);
	if (failed)
		callpaths_free(tree);
	else
		link_nodes(tree);
	return failed;
}

void callpaths_free(struct callpaths *tree)
{
	free(tree->nodes.items);
}

uint64_t *callpaths_totals(const struct callpaths *tree, size_t nr_keys, callpaths_key_fn *key_of,
			   const void *context)
{
	const struct call_node *nodes = tree->nodes.items;
	uint64_t *totals = xcalloc(nr_keys, sizeof(*totals));
	uint32_t *open = xcalloc(nr_keys, sizeof(*open));	/* how often it is on the path */
	bool entering = true;

	for (uint32_t at = nodes[0].child; at;) {
		const struct call_node *node = &nodes[at];
		uint32_t key = key_of(context, node, &nodes[node->parent]);

		if (entering && key != CALLPATHS_NO_KEY && !open[key]++)
			totals[key] += node->total;
		if (entering && node->child) {
			at = node->child;
			continue;
		}
		if (key != CALLPATHS_NO_KEY)
			open[key]--;
		entering = node->sibling;
		at = node->sibling ?: node->parent;
	}
	free(open);
	return totals;
}

static uint32_t function_key(const void *context, const struct call_node *node,
			     const struct call_node *parent)
{
	(void)parent;
	return profile_is_label(context, node->function) ? CALLPATHS_NO_KEY : node->function;
}

uint64_t *callpaths_function_totals(const struct callpaths *tree, const struct profile *profile)
{
	return callpaths_totals(tree, profile->functions.count, function_key, profile);
}

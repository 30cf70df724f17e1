// SPDX-License-Identifier: GPL-2.0
#include "profile/calltree.h"

#include <sys/param.h>

#define MAX_REPORT_NODES	50000000
#define BATCH			32

void calltree_init(struct calltree *tree, uint32_t root_key)
{
	calltree_child(tree, 0, root_key);
	tree->first_top = UINT32_MAX;
	for (int end = 0; end < NR_STACK_ENDS; end++)
		tree->by_frame[end] = xcalloc(tree->profile->frames.count, sizeof(uint32_t));
}

void calltree_free(struct calltree *tree)
{
	for (int end = 0; end < NR_STACK_ENDS; end++)
		free(tree->by_frame[end]);
	idmap_free(&tree->nodes);
	idmap_free(&tree->frames);
	free(tree->frame_nodes.items);
	free(tree->pending.items);
	free(tree->self.items);
	free(tree->stack.entries.items);
}

static uint32_t add_entry(struct calltree *tree, uint32_t parent, const struct stack_entry *entry)
{
	return calltree_child(tree, parent,
			      tree->key_of ? tree->key_of(tree->context, entry) : entry->function);
}

static uint32_t add_location(struct calltree *tree, uint32_t node, uint32_t location)
{
	struct stack *stack = &tree->stack;

	stack->entries.count = 0;
	stack_append(stack, tree->profile, location);
	for (size_t i = stack->entries.count; i--;)
		node = add_entry(tree, node, &stack->entries.items[i]);
	return node;
}

/*
 * Where the node of @frame below @top is kept; it is 0 until known. Many trees have only one top,
 * so the first gets plain arrays. The pointer lasts until the next call.
 */
static inline uint32_t *cached_node(struct calltree *tree, uint32_t top, enum stack_end end,
				    uint32_t frame)
{
	uint32_t number;

	if (top == tree->first_top)
		return &tree->by_frame[end][frame];
	number = idmap_get(&tree->frames, pair_of(top, end), frame);
	if (number == tree->frame_nodes.count)
		*array_push(&tree->frame_nodes) = 0;
	return &tree->frame_nodes.items[number];
}

/* Climbs the chain only as far as a frame whose node is known. */
static uint32_t add_callers(struct calltree *tree, uint32_t top, const struct tb7_sample *sample)
{
	const struct profile_frame *frames = tree->profile->frames.items;
	enum stack_end end = stack_end_of(sample->flags);
	uint32_t frame = (uint32_t)sample->frame, node = 0;

	if (tree->first_top == UINT32_MAX)
		tree->first_top = top;
	for (; frame; frame = frames[frame].caller) {
		node = *cached_node(tree, top, end, frame);
		if (node)
			break;
		*array_push(&tree->pending) = frame;
	}
	if (!node && end != STACK_WHOLE)
		node = add_entry(tree, top, &(struct stack_entry){
			.function = stack_end_label(tree->profile, end) });
	node = node ?: top;
	while (tree->pending.count && !calltree_is_full(tree)) {
		frame = tree->pending.items[--tree->pending.count];
		node = add_location(tree, node, frames[frame].location);
		*cached_node(tree, top, end, frame) = node;
	}
	return node;
}

uint32_t calltree_add(struct calltree *tree, uint32_t top, const struct tb7_sample *sample)
{
	return add_location(tree, add_callers(tree, top, sample), (uint32_t)sample->location);
}

/* calltree_add() for several samples, one step at a time, so that their cache misses overlap. */
static void add_batch(struct calltree *tree, const struct tb7_sample *samples, size_t count)
{
	const struct profile *profile = tree->profile;
	uint32_t callers[BATCH] = {};

	for (const struct tb7_sample *sample = samples; sample < samples + count; sample++)
		__builtin_prefetch(&tree->by_frame[stack_end_of(sample->flags)][sample->frame]);
	for (size_t i = 0; i < count; i++) {
		if (!sample_is_main(profile, &samples[i]))
			continue;
		callers[i] = add_callers(tree, 0, &samples[i]);
		idmap_prefetch(&tree->nodes, callers[i],
			       profile->locations.items[samples[i].location].function);
	}
	for (size_t i = 0; i < count; i++) {
		if (sample_is_main(profile, &samples[i]))
			calltree_count(tree, add_location(tree, callers[i], samples[i].location),
				       &samples[i]);
	}
}

static void add_samples(void *tree, const struct tb7_sample *samples, size_t count)
{
	for (size_t i = 0; i < count && !calltree_is_full(tree); i += BATCH)
		add_batch(tree, samples + i, MIN(count - i, BATCH));
}

/* Frees the hash table of @tree first, which keeps the peak of memory down. */
static void make_nodes(struct call_nodes *nodes, struct calltree *tree)
{
	idmap_freeze(&tree->nodes);
	nodes->count = calltree_size(tree);
	nodes->items = xmalloc(nodes->count * sizeof(*nodes->items));
	for (uint32_t i = 0; i < nodes->count; i++)
		nodes->items[i] = (struct call_node){
			calltree_parent(tree, i), calltree_key(tree, i),
			.self = i < tree->self.count ? tree->self.items[i] : 0,
		};
	for (uint32_t i = calltree_size(tree); --i;) {
		struct call_node *node = &nodes->items[i], *parent = &nodes->items[node->parent];

		node->total += node->self;
		parent->total += node->total;
		node->sibling = parent->child;
		parent->child = i;
	}
}

int call_nodes_build(struct call_nodes *nodes, struct profile *profile, struct error *err)
{
	struct calltree tree = { .profile = profile, .max_nodes = MAX_REPORT_NODES };
	int failed;

	*nodes = (struct call_nodes){};
	calltree_init(&tree, CALLTREE_NO_KEY);
	failed = profile_each_sample(profile, add_samples, &tree, err);
	if (!failed && calltree_is_full(&tree))
		failed = error_set(err, STATUS_FAILED,
				   "the stacks have more than %d different paths. Report a part of them, with -process or with -from and -to.",
				   MAX_REPORT_NODES);
	if (!failed)
		make_nodes(nodes, &tree);
	calltree_free(&tree);
	return failed;
}

uint64_t *call_nodes_totals(const struct call_nodes *tree, size_t nr_groups,
			    call_group_fn *group_of, const void *context)
{
	const struct call_node *nodes = tree->items;
	uint64_t *totals = xcalloc(nr_groups, sizeof(*totals));
	/* By group: how many of its nodes are on the path from the root to here. */
	uint32_t __autofree *open = xcalloc(nr_groups, sizeof(*open));
	bool entering = true;

	for (uint32_t at = nodes[0].child; at;) {
		const struct call_node *node = &nodes[at];
		uint32_t group = group_of(context, node, &nodes[node->parent]);

		if (entering && group != CALLTREE_NO_KEY && !open[group]++)
			totals[group] += node->total;
		if (entering && node->child) {
			at = node->child;
			continue;
		}
		if (group != CALLTREE_NO_KEY)
			open[group]--;
		entering = node->sibling;
		at = node->sibling ?: node->parent;
	}
	return totals;
}

static uint32_t function_group(const void *context, const struct call_node *node,
			       const struct call_node *parent)
{
	(void)parent;
	return profile_is_label(context, node->function) ? CALLTREE_NO_KEY : node->function;
}

uint64_t *call_nodes_function_totals(const struct call_nodes *tree, const struct profile *profile)
{
	return call_nodes_totals(tree, profile->functions.count, function_group, profile);
}

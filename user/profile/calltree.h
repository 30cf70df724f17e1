/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The call tree of the reports and the exports: samples' call chains, merged from the outermost
 * frame down. Its user gives each stack entry a key, and so decides which calls share a node.
 */
#ifndef SEP_PROFILE_CALLTREE_H
#define SEP_PROFILE_CALLTREE_H

#include "base/idmap.h"
#include "profile/stack.h"

#define CALLTREE_NO_KEY UINT32_MAX

typedef uint32_t calltree_key_fn(void *context, const struct stack_entry *entry);

/* Node 0 is the root. A node is numbered after its parent. */
struct calltree {
	const struct profile *profile;
	size_t max_nodes;
	calltree_key_fn *key_of;	/* or NULL, for the entry's function */
	void *context;

	struct idmap nodes;		/* of each one's parent and key */

	ARRAY(uint64_t) self;		/* by node, up to the last given to calltree_count() */

	/* The node that a frame has led to: see cached_node(). */
	uint32_t first_top;
	uint32_t *by_frame[NR_STACK_ENDS];
	struct idmap frames;

	ARRAY(uint32_t) frame_nodes, pending;
	struct stack stack;
};

/* The caller has set the first four members, and left the rest zero. */
void calltree_init(struct calltree *tree, uint32_t root_key);
void calltree_free(struct calltree *tree);

static inline uint32_t calltree_size(const struct calltree *tree)
{
	return (uint32_t)tree->nodes.keys.count;
}

static inline uint32_t calltree_parent(const struct calltree *tree, uint32_t node)
{
	return (uint32_t)tree->nodes.keys.items[node].first;
}

static inline uint32_t calltree_key(const struct calltree *tree, uint32_t node)
{
	return (uint32_t)tree->nodes.keys.items[node].second;
}

/* Adds the child if it is new. */
static inline uint32_t calltree_child(struct calltree *tree, uint32_t parent, uint32_t key)
{
	return idmap_get(&tree->nodes, parent, key);
}

/* Past its limit the tree is incomplete, and only good for calltree_free(). */
static inline bool calltree_is_full(const struct calltree *tree)
{
	return calltree_size(tree) > tree->max_nodes || tree->frame_nodes.count > tree->max_nodes;
}

/*
 * Adds the call chain of @sample below the node @top, and returns the node of its own location.
 * A chain that lacks its outer part begins with the function of stack_end_label().
 */
uint32_t calltree_add(struct calltree *tree, uint32_t top, const struct tb7_sample *sample);

static inline void calltree_count(struct calltree *tree, uint32_t node,
				  const struct tb7_sample *sample)
{
	while (tree->self.count <= node)
		*array_push(&tree->self) = 0;
	tree->self.items[node] += sample_amount(tree->profile, sample);
}

/* A node of the reports' tree, which has a function for a key and counts the main event. */
struct call_node {
	uint32_t parent, function;
	uint32_t child, sibling;	/* 0 ends the list */
	uint64_t self, total;
};

TAGGED_ARRAY(call_nodes, struct call_node);

/* Builds that tree from all samples. free(nodes->items) ends it. */
int call_nodes_build(struct call_nodes *nodes, struct profile *profile, struct error *err);

typedef uint32_t call_group_fn(const void *context, const struct call_node *node,
			       const struct call_node *parent);

/*
 * @group_of puts each node in a group below @nr_groups, or in none with CALLTREE_NO_KEY. Returns
 * each group's total, to be freed. A sample counts once in it, even if its chain recurses.
 */
uint64_t *call_nodes_totals(const struct call_nodes *tree, size_t nr_groups,
			    call_group_fn *group_of, const void *context);
/* The same, with a group for each function. */
uint64_t *call_nodes_function_totals(const struct call_nodes *tree, const struct profile *profile);

#endif

// SPDX-License-Identifier: GPL-2.0
/* The report top-down: the call tree. A limit keeps the nodes with the most samples. */
#include <sys/param.h>

#include "profile/calltree.h"
#include "report/kinds.h"
#include "report/table.h"

#define MAX_FORKS	32
#define FORK_WIDTH	3
#define LARGE		5	/* percent */

/* As in perf, a sole callee is drawn straight below its caller, and only forks indent. */
struct branch {
	uint32_t node, depth;
	uint32_t forks;		/* from the root to here */
	uint32_t unfinished;	/* a bit for each fork that has more branches to come */
	bool first;		/* it is the first node after a fork */
};

TAGGED_ARRAY(branches, struct branch);

static void draw_forks(char *out, const struct branch *branch)
{
	*out = '\0';
	for (uint32_t fork = 0; fork < MIN(branch->forks, MAX_FORKS); fork++) {
		bool more = branch->unfinished >> fork & 1;

		if (branch->first && fork + 1 == branch->forks)
			out = stpcpy(out, more ? "|- " : "`- ");
		else
			out = stpcpy(out, more ? "|  " : "   ");
	}
	if (branch->forks > MAX_FORKS)
		sprintf(out, "[%u] ", branch->depth);
}

static void put_branch(struct table *table, const void *row)
{
	const struct call_nodes *tree = table->context;
	const struct branch *branch = row;
	const struct call_node *node = &tree->items[branch->node];
	uint32_t function = branch->node ? node->function : 0;
	struct profile *profile = table->view->profile;
	uint64_t whole = table->view->histogram->whole;
	char forks[(size_t)MAX_FORKS * FORK_WIDTH + sizeof("[4294967295] ")];
	char __autofree *drawn = NULL;

	table_number(table, "depth", NULL, branch->depth);
	table_amount(table, "total", NULL, node->total);
	table_percent(table, "total_percent", "Total", histogram_percent(node->total, whole));
	table_amount(table, "samples", NULL, node->self);
	table_percent(table, "percent", "Self", histogram_percent(node->self, whole));
	if (table->view->format != VIEW_TEXT) {
		table_function(table, function);
		return;
	}
	draw_forks(forks, branch);
	drawn = concat(forks, profile_function_name(profile, function), NULL);
	table_text(table, NULL, "Module", profile_function_module(profile, function));
	table_name(table, NULL, "Function", drawn, profile_is_script(profile, function));
}

/* A parent comes before its children. */
static int compare_nodes(const void *left, const void *right, void *context)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct call_node *nodes = context;

	return compare_u64(nodes[b].total, nodes[a].total) ?: compare_u64(a, b);
}

/* Links only the @count largest nodes, with each one's children from the smallest up. */
static void prune(struct call_nodes *tree, size_t count)
{
	struct call_node *nodes = tree->items;
	uint32_t __autofree *order = xcalloc(tree->count, sizeof(*order));

	for (uint32_t i = 0; i < tree->count; i++) {
		order[i] = i;
		nodes[i].child = 0;
	}
	qsort_r(order + 1, tree->count - 1, sizeof(*order), compare_nodes, nodes);
	for (size_t i = 1; i <= count; i++) {
		struct call_node *parent = &nodes[nodes[order[i]].parent];

		nodes[order[i]].sibling = parent->child;
		parent->child = order[i];
	}
}

static void push_children(struct branches *pending, const struct call_node *nodes,
			  struct branch parent)
{
	uint32_t smallest = nodes[parent.node].child;

	for (uint32_t node = smallest; node; node = nodes[node].sibling) {
		struct branch child = parent;

		child.node = node;
		child.depth += !!parent.node;
		child.first = nodes[smallest].sibling;
		if (child.first && node != smallest && child.forks < MAX_FORKS)
			child.unfinished |= 1U << child.forks;
		child.forks += child.first;
		*array_push(pending) = child;
	}
}

/* One screenful might hold only a stack's outer frames, so large nodes are always shown. */
static size_t nodes_to_show(const struct view *view, const struct call_nodes *tree)
{
	size_t large = 0;

	for (size_t i = 1; i < tree->count && !view->limit_chosen; i++)
		large += histogram_percent(tree->items[i].total, view->histogram->whole) >=
			 LARGE;
	return MAX(large, table_limit(view, tree->count - 1));
}

int call_tree_write(struct view *view, struct error *err)
{
	struct branches __autofree pending = {}, rows = {};
	struct call_nodes __autofree tree = {};

	if (call_nodes_build(&tree, view->profile, err))
		return -1;
	prune(&tree, nodes_to_show(view, &tree));
	push_children(&pending, tree.items, (struct branch){});
	while (pending.count) {
		struct branch branch = pending.items[--pending.count];

		*array_push(&rows) = branch;
		push_children(&pending, tree.items, branch);
	}
	table_write(&(struct table){
		.view = view, TABLE_ROWS(rows), .put = put_branch, .context = &tree,
		.head = table_head(view), .whole = true,
		.left_out = tree.count - 1 - rows.count,
	});
	warn_without_stacks(view);
	return 0;
}

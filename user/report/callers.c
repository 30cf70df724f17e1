// SPDX-License-Identifier: GPL-2.0
/* The reports callers and callees: the functions that call one function, or that it calls. */
#include "profile/calltree.h"
#include "profile/functions.h"
#include "report/kinds.h"
#include "report/table.h"

struct neighbour {
	uint32_t function;
	uint64_t amount;
};

struct subject {
	uint32_t function;
	uint64_t self, total;
};

static uint32_t caller_group(const void *context, const struct call_node *node,
			     const struct call_node *parent)
{
	const struct subject *subject = context;

	return node->function == subject->function ? parent->function : CALLTREE_NO_KEY;
}

static uint32_t callee_group(const void *context, const struct call_node *node,
			     const struct call_node *parent)
{
	const struct subject *subject = context;

	return parent->function == subject->function ? node->function : CALLTREE_NO_KEY;
}

static int compare_neighbours(const void *left, const void *right)
{
	const struct neighbour *a = left, *b = right;

	return compare_u64(b->amount, a->amount) ?: compare_u64(a->function, b->function);
}

static void put_neighbour(struct table *table, const void *row)
{
	const struct subject *subject = table->context;
	const struct neighbour *neighbour = row;

	table_percent(table, "share", "Share",
		      histogram_percent(neighbour->amount, subject->total));
	table_percent(table, "percent", "Of all",
		      histogram_percent(neighbour->amount, table->view->histogram->whole));
	table_amount(table, "samples", profile_event_name(table->view->profile), neighbour->amount);
	table_function(table, neighbour->function);
}

static void write_neighbours(struct view *view, struct subject *subject, const uint64_t *amounts,
			     const char *title)
{
	json_t *head = table_function_head(view, subject->function, subject->self);
	struct profile *profile = view->profile;

	__autofree ARRAY(struct neighbour) rows = {};

	for (uint32_t i = 0; i < profile->functions.count; i++) {
		if (amounts[i])
			*array_push(&rows) = (struct neighbour){ i, amounts[i] };
	}
	array_sort(rows.items, rows.count, sizeof(*rows.items), compare_neighbours);
	json_object_set_new(head, "total", json_of_count(subject->total));
	if (view->format == VIEW_TEXT)
		grid_paragraph(view->out, "%s of %s in %s (total %.2f%%, self %.2f%%):%s", title,
			       view_function_name(view, subject->function),
			       profile_function_module(profile, subject->function),
			       histogram_percent(subject->total, view->histogram->whole),
			       histogram_percent(subject->self, view->histogram->whole),
			       rows.count ? "" : " none were sampled.");
	table_write(&(struct table){
		.view = view, TABLE_ROWS(rows), .put = put_neighbour, .context = subject,
		.head = head,
	});
}

static int write_calls(struct view *view, call_group_fn *group_of, const char *title,
		       struct error *err)
{
	struct subject subject = {};
	struct call_nodes __autofree tree = {};
	uint64_t __autofree *totals = NULL, *amounts = NULL;

	if (call_nodes_build(&tree, view->profile, err))
		return -1;
	totals = call_nodes_function_totals(&tree, view->profile);
	if (find_function(view->profile, view->function, totals, &subject.function, err))
		return -1;
	subject.total = totals[subject.function];
	array_for_each(node, &tree)
		if (node->function == subject.function)
			subject.self += node->self;
	amounts = call_nodes_totals(&tree, view->profile->functions.count, group_of, &subject);
	write_neighbours(view, &subject, amounts, title);
	warn_without_stacks(view);
	return 0;
}

int callers_write(struct view *view, struct error *err)
{
	return write_calls(view, caller_group, "Callers", err);
}

int callees_write(struct view *view, struct error *err)
{
	return write_calls(view, callee_group, "Callees", err);
}

// SPDX-License-Identifier: GPL-2.0
/* The reports callers and callees: the functions next to one in the stacks. */
#include "output/table.h"
#include "profile/callpaths.h"
#include "profile/lookup.h"

struct neighbour {
	uint32_t function;
	uint64_t amount;
};

struct subject {
	uint32_t function;
	uint64_t self, total;
};

static uint32_t caller_key(const void *context, const struct call_node *node,
			   const struct call_node *parent)
{
	const struct subject *subject = context;

	return node->function == subject->function ? parent->function : CALLPATHS_NO_KEY;
}

static uint32_t callee_key(const void *context, const struct call_node *node,
			   const struct call_node *parent)
{
	const struct subject *subject = context;

	return parent->function == subject->function ? node->function : CALLPATHS_NO_KEY;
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

	table_percent(table, "share", "Share", tally_percent(neighbour->amount, subject->total));
	table_percent(table, "percent", "Of all",
		      tally_percent(neighbour->amount, table->view->tally->whole));
	table_amount(table, "samples", profile_event_name(table->view->profile), neighbour->amount);
	table_function(table, neighbour->function);
}

static int find_subject(struct subject *subject, struct view *view, const struct callpaths *tree,
			struct error *err)
{
	uint64_t *totals = callpaths_function_totals(tree, view->profile);
	int failed;

	failed = lookup_function(view->profile, view->function, totals, &subject->function, err);
	subject->total = totals[subject->function];
	free(totals);
	for (size_t i = 1; i < tree->nodes.count; i++) {
		if (tree->nodes.items[i].function == subject->function)
			subject->self += tree->nodes.items[i].self;
	}
	return failed;
}

static void write_neighbours(struct view *view, struct subject *subject, const uint64_t *amounts,
			     const char *title)
{
	json_t *head = table_function_head(view, subject->function, subject->self);
	struct profile *profile = view->profile;

	ARRAY(struct neighbour) rows = {};

	for (uint32_t i = 0; i < profile->functions.count; i++) {
		if (amounts[i])
			*array_push(&rows) = (struct neighbour){ i, amounts[i] };
	}
	array_sort(rows.items, rows.count, sizeof(*rows.items), compare_neighbours);
	json_object_set_new(head, "total", json_of_count(subject->total));
	if (view->format == VIEW_TEXT)
		sheet_paragraph(view->out, "%s of %s in %s (total %.2f%%, self %.2f%%):%s", title,
				profile_function_name(profile, subject->function),
				profile_function_module(profile, subject->function),
				tally_percent(subject->total, view->tally->whole),
				tally_percent(subject->self, view->tally->whole),
				rows.count ? "" : " none were sampled.");
	table_write(&(struct table){
		.view = view, TABLE_ROWS(rows), .put = put_neighbour, .context = subject,
		.head = head,
	});
	free(rows.items);
}

static int write_calls(struct view *view, callpaths_key_fn *key_of, const char *title,
		       struct error *err)
{
	struct subject subject = {};
	struct callpaths tree;
	int failed;

	if (callpaths_build(&tree, view->profile, err))
		return -1;
	failed = find_subject(&subject, view, &tree, err);
	if (!failed) {
		uint64_t *amounts =
			callpaths_totals(&tree, view->profile->functions.count, key_of, &subject);

		write_neighbours(view, &subject, amounts, title);
		warn_without_stacks(view);
		free(amounts);
	}
	callpaths_free(&tree);
	return failed;
}

int callers_write(struct view *view, struct error *err)
{
	return write_calls(view, caller_key, "Callers", err);
}

int callees_write(struct view *view, struct error *err)
{
	return write_calls(view, callee_key, "Callees", err);
}

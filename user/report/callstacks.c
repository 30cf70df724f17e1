// SPDX-License-Identifier: GPL-2.0
/* The report callstacks: the hottest functions, and each stack that they were sampled on. */
#include "base/text.h"
#include "profile/calltree.h"
#include "report/kinds.h"
#include "report/table.h"

#define USUAL_CALLERS 4

struct listing {
	struct call_nodes tree;
	uint64_t *by_function;		/* the sum of its stacks */
};

static void put_callers_below(struct table *table, const struct call_node *nodes, uint32_t node)
{
	struct profile *profile = table->view->profile;
	size_t module_column = table->grid.column - 2;

	while ((node = nodes[node].parent)) {
		uint32_t caller = nodes[node].function;
		char __autofree *name = concat("< ", profile_function_name(profile, caller), NULL);

		grid_end_row(&table->grid);
		while (table->grid.column < module_column)
			grid_text(&table->grid, "");
		table_text(table, NULL, "Module", profile_function_module(profile, caller));
		table_name(table, NULL, "Function", name, profile_is_script(profile, caller));
	}
}

/* Innermost first, as in the report waits. */
static void put_stack(struct table *table, const struct call_node *nodes, uint32_t node)
{
	struct profile *profile = table->view->profile;
	json_t *names = json_array();

	__autofree ARRAY(char) joined = {};

	for (; node; node = nodes[node].parent) {
		const char *name = profile_function_name(profile, nodes[node].function);
		char *end = array_reserve(&joined, strlen(name) + sizeof(" < "));

		end = stpcpy(stpcpy(end, joined.count ? " < " : ""), name);
		joined.count = (size_t)(end - joined.items);
		json_array_append_new(names, json_of_text(name));
	}
	table_text(table, "stack", NULL, joined.items ?: "");
	table_json(table, "stack", names);
}

static void put_row(struct table *table, const void *row)
{
	const struct listing *listing = table->context;
	uint32_t index = *(const uint32_t *)row;
	const struct call_node *node = &listing->tree.items[index];
	uint32_t function = index ? node->function : 0;

	table_percent(table, "percent", "Percent",
		      histogram_percent(node->self, table->view->histogram->whole));
	table_percent(table, "share", "Share",
		      histogram_percent(node->self, listing->by_function[function]));
	table_amount(table, "samples", profile_event_name(table->view->profile), node->self);
	table_function(table, function);
	if (table->view->format != VIEW_TEXT)
		put_stack(table, listing->tree.items, index);
	else if (index)
		put_callers_below(table, listing->tree.items, index);
}

static int compare_stacks(const void *left, const void *right, void *context)
{
	const struct listing *listing = context;
	const struct call_node *a = &listing->tree.items[*(const uint32_t *)left];
	const struct call_node *b = &listing->tree.items[*(const uint32_t *)right];

	return compare_u64(listing->by_function[b->function], listing->by_function[a->function]) ?:
	       compare_u64(a->function, b->function) ?: compare_u64(b->self, a->self) ?:
	       (a > b) - (a < b);
}

int callstacks_write(struct view *view, struct error *err)
{
	struct listing __autofree listing = {};
	uint64_t __autofree *by_function =
		xcalloc(view->profile->functions.count, sizeof(uint64_t));

	__autofree ARRAY(uint32_t) rows = {};

	if (call_nodes_build(&listing.tree, view->profile, err))
		return -1;
	listing.by_function = by_function;
	for (uint32_t i = 1; i < listing.tree.count; i++) {
		by_function[listing.tree.items[i].function] += listing.tree.items[i].self;
		if (listing.tree.items[i].self)
			*array_push(&rows) = i;
	}
	if (rows.count)
		qsort_r(rows.items, rows.count, sizeof(*rows.items), compare_stacks, &listing);
	table_write(&(struct table){
		.view = view, TABLE_ROWS(rows), .put = put_row, .context = &listing,
		.head = table_head(view), .more_lines = USUAL_CALLERS,
	});
	warn_without_stacks(view);
	return 0;
}

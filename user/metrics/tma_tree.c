// SPDX-License-Identifier: GPL-2.0
#include "metrics/tma_tree.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "events/names.h"

#define PREFIX		"tma_"
#define SAMPLE_WITH	"Sample with: "

/* An operand's count is @factor times that of @input. The factor is 0 until it has one. */
struct tma_binding {
	unsigned int input;
	int factor;
};

static const char *const categories[TMA_NR_CATEGORIES] = {
	"retiring", "frontend_bound", "bad_speculation", "backend_bound",
};

/*
 * Linux has no formulas for some cores: the newest, Tremont and Goldmont. These events count their
 * slots by category, and level 1 is each one's share. The first row that a core has is used.
 */
static const char *const slot_sums[][TMA_NR_CATEGORIES] = {
	{ "TOPDOWN_RETIRING.ALL_P", "TOPDOWN_FE_BOUND.ALL_P", "TOPDOWN_BAD_SPECULATION.ALL_P",
	  "TOPDOWN_BE_BOUND.ALL_P" },
	{ "TOPDOWN_RETIRING.ALL", "TOPDOWN_FE_BOUND.ALL", "TOPDOWN_BAD_SPECULATION.ALL",
	  "TOPDOWN_BE_BOUND.ALL" },
	{ "UOPS_RETIRED.SLOTS", "IDQ_BUBBLES.CORE",
	  "TOPDOWN.SLOTS_P - UOPS_RETIRED.SLOTS - IDQ_BUBBLES.CORE - TOPDOWN.BACKEND_BOUND_SLOTS",
	  "TOPDOWN.BACKEND_BOUND_SLOTS" },
	{ "UOPS_RETIRED.SLOTS", "IDQ_UOPS_NOT_DELIVERED.CORE",
	  "TOPDOWN.SLOTS_P - UOPS_RETIRED.SLOTS - IDQ_UOPS_NOT_DELIVERED.CORE - TOPDOWN.BACKEND_BOUND_SLOTS",
	  "TOPDOWN.BACKEND_BOUND_SLOTS" },
	{ "UOPS_RETIRED.ANY", "UOPS_NOT_DELIVERED.ANY",
	  "UOPS_ISSUED.ANY - UOPS_RETIRED.ANY + ISSUE_SLOTS_NOT_CONSUMED.RECOVERY",
	  "3*cycles - UOPS_NOT_DELIVERED.ANY - UOPS_ISSUED.ANY - ISSUE_SLOTS_NOT_CONSUMED.RECOVERY"
	},
};

static const struct event_table *events_of(const struct tma_tree *tree)
{
	for (size_t i = 0; i < event_data.nr_tables; i++)
		if (!strcmp(event_data.tables[i].model, tree->machine.table->model) &&
		    !strcmp(event_data.tables[i].core, tree->machine.table->core))
			return &event_data.tables[i];
	return NULL;
}

/* Sets @input to what sep takes for a formula's event @name, and returns the factor for it. */
static int stand_in(const struct tma_tree *tree, const char *name, struct tma_input *input)
{
	const struct table_event *event = table_find(events_of(tree), name);

	snprintf(input->event, sizeof(input->event), "%s", name);
	if (!strcmp(name, "ls_not_halted_cyc")) {
		strcpy(input->event, "cycles");
	} else if (event && event->config & SELECT_ANY && ends_with(name, "_ANY")) {
		/*
		 * Formulas halve a count of both threads to get one's. The thread's own is right
		 * for its functions and beside an idle sibling too, and needs no privilege.
		 */
		input->event[strlen(name) - strlen("_ANY")] = '\0';
		return 2;
	} else if (event && event->flags & TABLE_FIXED && !generic_find(name)) {
		/* Only new kernels know the fixed counters of slots, but each has a twin. */
		snprintf(input->event, sizeof(input->event), "%s_P", name);
		if (!table_find(events_of(tree), input->event))
			input->event[strlen(name)] = '\0';
	}
	return 1;
}

/* The index of the input for @event, which is the number of inputs if there is none. */
static unsigned int find_input(const struct tma_tree *tree, const char *event)
{
	const struct generic_event *generic = generic_find(event);
	unsigned int index = 0;

	while (index < tree->inputs.count && strcmp(tree->inputs.items[index].event, event) != 0 &&
	       !(generic && generic == generic_find(tree->inputs.items[index].event)))
		index++;
	return index;
}

static unsigned int add_input(struct tma_tree *tree, struct tma_node *node, const char *event)
{
	unsigned int index = find_input(tree, event);

	if (index == tree->inputs.count)
		snprintf(array_push(&tree->inputs)->event, sizeof(struct tma_input), "%s", event);
	array_for_each(input, &node->inputs)
		if (*input == index)
			return index;
	*array_push(&node->inputs) = index;
	return index;
}

static void bind_operands(struct tma_tree *tree, struct tma_node *node)
{
	struct operands __autofree operands = {};

	node->countable = formula_operands(node->formula, &tree->machine, &operands);
	array_for_each(operand, &operands) {
		struct tma_binding *binding = &tree->bindings[operand_index(*operand)];
		struct tma_input input;

		if ((*operand)->kind == OPERAND_DURATION)
			continue;
		if ((*operand)->kind != OPERAND_CORE || (*operand)->modes) {
			node->countable = false;
			continue;
		}
		binding->factor = stand_in(tree, formula_text((*operand)->name), &input);
		binding->input = add_input(tree, node, input.event);
	}
}

static int add_node(struct tma_tree *tree, const char *name, const struct formula *formula,
		    unsigned int level, int parent)
{
	struct tma_node *node = array_push(&tree->nodes);
	const char *key = name + (strncmp(name, PREFIX, strlen(PREFIX)) ? 0 : strlen(PREFIX));

	*node = (struct tma_node){
		key, formula, tma_advice_find(key), level, parent, .countable = true,
	};
	if (formula)
		bind_operands(tree, node);
	return (int)tree->nodes.count - 1;
}

static void add_children(struct tma_tree *tree, const struct formula *parent, int index,
			 unsigned int level)
{
	const struct formula *child = NULL;

	while (level <= TMA_MAX_LEVEL &&
	       (child = formula_next_child(tree->machine.table, parent, child)))
		add_children(tree, child,
			     add_node(tree, formula_text(child->name), child, level, index),
			     level + 1);
}

static void add_categories(struct tma_tree *tree, event_test_fn *has, const void *context)
{
	for (size_t row = 0; row < ARRAY_SIZE(slot_sums) && !tree->slot_sums; row++) {
		tree->slot_sums = slot_sums[row];
		for (size_t i = 0; i < TMA_NR_CATEGORIES; i++)
			if (!terms_exist(slot_sums[row][i], has, context))
				tree->slot_sums = NULL;
	}
	for (size_t index = 0; tree->slot_sums && index < TMA_NR_CATEGORIES; index++) {
		struct term term;

		add_node(tree, categories[index], NULL, 1, -1);
		for (size_t i = 0; i < TMA_NR_CATEGORIES; i++)
			for (const char *sum = tree->slot_sums[i]; term_next(&sum, &term);)
				add_input(tree, &tree->nodes.items[index], term.event);
	}
}

void tma_tree_init(struct tma_tree *tree, const struct formula_machine *machine, event_test_fn *has,
		   const void *context)
{
	*tree = (struct tma_tree){
		.machine = *machine,
		.bindings = xcalloc(formula_data.nr_operands + 1, sizeof(*tree->bindings)),
	};
	/*
	 * With SMT a thread has all the slots while its sibling is halted, and else half. The
	 * formulas for whole cores would give a function the slots of whatever ran beside it.
	 */
	tree->machine.constants[CONSTANT_CORE_WIDE] = !machine->constants[CONSTANT_SMT_ON];
	add_children(tree, NULL, -1, 1);
	if (!tree->nodes.count)
		add_categories(tree, has, context);
}

void tma_tree_free(struct tma_tree *tree)
{
	array_for_each(node, &tree->nodes)
		free(node->inputs.items);
	free(tree->nodes.items);
	free(tree->inputs.items);
	free(tree->bindings);
}

int tma_tree_find(struct tma_tree *tree, const char *name)
{
	const struct tma_advice *advice = tma_advice_find(name);
	const struct formula *formula = formula_find(tree->machine.table, name);

	array_for_each(node, &tree->nodes)
		if (!strcasecmp(node->key, name) || (formula && node->formula == formula) ||
		    (advice && node->advice == advice && !advice->various))
			return (int)(node - tree->nodes.items);
	return formula ? add_node(tree, formula_text(formula->name), formula, 0, -1) : -1;
}

struct evaluation {
	const struct tma_tree *tree;
	const double *counts;
};

static double count_of(void *context, const struct operand *operand)
{
	const struct evaluation *evaluation = context;
	const struct tma_binding *binding = &evaluation->tree->bindings[operand_index(operand)];

	if (operand->kind == OPERAND_DURATION)
		return evaluation->counts[evaluation->tree->inputs.count];
	return binding->factor ? binding->factor * evaluation->counts[binding->input] : NAN;
}

static double share_of_slots(const struct tma_tree *tree, size_t category, const double *counts)
{
	double slots[TMA_NR_CATEGORIES] = {}, all = 0;
	struct term term;

	for (size_t i = 0; i < TMA_NR_CATEGORIES; i++) {
		for (const char *sum = tree->slot_sums[i]; term_next(&sum, &term);)
			slots[i] += term.factor * counts[find_input(tree, term.event)];
		all += slots[i];
	}
	return all > 0 ? slots[category] / all : NAN;
}

double tma_tree_value(const struct tma_tree *tree, const struct tma_node *node,
		      const double *counts)
{
	if (!node->formula)
		return share_of_slots(tree, (size_t)(node - tree->nodes.items), counts);
	return formula_value(node->formula, &(struct formula_counts){
		&tree->machine, count_of, .context = &(struct evaluation){ tree, counts },
	});
}

bool tma_tree_is_over(const struct tma_tree *tree, const struct tma_node *node,
		      const double *counts)
{
	if (!node->formula || !node->formula->threshold)
		return node->advice && node->advice->threshold &&
		       tma_tree_value(tree, node, counts) > node->advice->threshold;
	return formula_verdict(node->formula, &(struct formula_counts){
		&tree->machine, count_of, .context = &(struct evaluation){ tree, counts },
	}) == VERDICT_OVER;
}

/* The list is "A;B.", and some of its names have a "_PS" that the events have since lost. */
char *tma_tree_event_to_sample(const struct tma_tree *tree, const struct tma_node *node)
{
	const char *at = node->formula ? strstr(formula_text(node->formula->details), SAMPLE_WITH) :
					 NULL;

	for (at = at ? at + strlen(SAMPLE_WITH) : ""; *at && *at != ' '; at += *at == ';') {
		char *name = xstrndup(at, strcspn(at, "; "));

		at += strlen(name);
		if (ends_with(name, "."))
			name[strlen(name) - 1] = '\0';
		if (!table_find(events_of(tree), name) && ends_with(name, "_PS"))
			name[strlen(name) - strlen("_PS")] = '\0';
		if (table_find(events_of(tree), name))
			return name;
		free(name);
	}
	return NULL;
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The tree of top-down analysis (TMA) for one type of core, as a collection plans it and a report
 * evaluates it. Its nodes are Linux's formulas, and its inputs the events that sep takes for them.
 */
#ifndef SEP_METRICS_TMA_TREE_H
#define SEP_METRICS_TMA_TREE_H

#include "metrics/formulas.h"
#include "metrics/terms.h"
#include "metrics/tma_advice.h"

#define TMA_MAX_LEVEL		4
#define TMA_NR_CATEGORIES	4	/* the kinds of slot at level 1 that every core has */

struct tma_node {
	const char *key;		/* the formula's name, without "tma_" */
	const struct formula *formula;	/* NULL at level 1 of a core that has no formulas */
	const struct tma_advice *advice;	/* or NULL */
	unsigned int level;		/* 0 for a metric outside the tree */
	int parent;			/* an index into the nodes, or -1 */
	bool countable;			/* sep can count all that it needs */

	ARRAY(unsigned int) inputs;
};

struct tma_input {
	char event[96];			/* as -ec takes it */
};

struct tma_tree {
	struct formula_machine machine;
	/* In depth-first order, followed by the metrics outside the tree. */
	ARRAY(struct tma_node) nodes;
	ARRAY(struct tma_input) inputs;

	/* The rest is private. */
	const char *const *slot_sums;
	struct tma_binding *bindings;
};

/*
 * The tree of the core that @machine describes, which is empty if there is none. A core without
 * formulas gets level 1 alone, if it @has events that count each kind of slot.
 */
void tma_tree_init(struct tma_tree *tree, const struct formula_machine *machine, event_test_fn *has,
		   const void *context);
void tma_tree_free(struct tma_tree *tree);

/*
 * The index of a node by its key, or by another CPU's name for the same thing: "memory_bound" finds
 * Zen's "backend_bound_memory". Any other formula's name adds a node. -1 if there is neither.
 */
int tma_tree_find(struct tma_tree *tree, const char *name);

/*
 * @counts are those of the inputs, followed by the elapsed seconds. A share is from 0 to 1, give or
 * take errors. NAN if unknown.
 */
double tma_tree_value(const struct tma_tree *tree, const struct tma_node *node,
		      const double *counts);
/* Whether the node is over its own threshold, which may take its parents' into account. */
bool tma_tree_is_over(const struct tma_tree *tree, const struct tma_node *node,
		      const double *counts);

/* The event of this core whose samples Linux's table says to look at next, to be freed; or NULL. */
char *tma_tree_event_to_sample(const struct tma_tree *tree, const struct tma_node *node);

#endif

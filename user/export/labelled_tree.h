/* SPDX-License-Identifier: GPL-2.0 */
/* Samples' stacks as one tree, with the names of processes at the top. */
#ifndef SEP_EXPORT_CALLTREE_H
#define SEP_EXPORT_CALLTREE_H

#include "base/numbering.h"
#include "profile/stack.h"

#define CALLTREE_MAX_NODES 32000000

enum label_kind {
	LABEL_ROOT,
	LABEL_PROCESS,
	LABEL_FLAW,	/* see export_stack_flaw() */
	LABEL_USER,
	LABEL_KERNEL,
};

struct calltree_label {
	const char *name;
	uint32_t object;
	enum label_kind kind;
	bool unnamed;
};

struct calltree_place {
	uint32_t label, file, line;
};

struct calltree_node {
	uint32_t parent, place;
};

/* Item 0 of each array is the root, or none. A node comes after its parent. */
struct calltree {
	struct profile *profile;
	bool detailed;		/* modules and source lines tell nodes apart, besides names */

	ARRAY(struct calltree_label) labels;
	ARRAY(const char *) files;
	ARRAY(struct calltree_place) places;
	ARRAY(struct calltree_node) nodes;

	struct numbering names, label_keys, file_keys, place_keys, node_keys, frame_keys;

	ARRAY(uint32_t) frame_nodes, pending;
	struct location_places *by_location;

	ARRAY(uint32_t) expansions;
	uint32_t *by_process;
	struct stack stack;
};

void calltree_init(struct calltree *tree, struct profile *profile, bool detailed);
void calltree_free(struct calltree *tree);

/* The node of the sample's own place. */
uint32_t calltree_add(struct calltree *tree, const struct tb7_sample *sample);

/* Fails if the tree outgrew its limit, after which calltree_add() gave the root. */
int calltree_check(const struct calltree *tree, struct error *err);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The call tree as the folded and HTML exports show it: with names, below each process's name. */
#ifndef SEP_EXPORT_LABELLED_TREE_H
#define SEP_EXPORT_LABELLED_TREE_H

#include "profile/calltree.h"

enum label_kind {
	LABEL_ROOT,
	LABEL_PROCESS,
	LABEL_TRUNCATED,	/* see stack_end_label() */
	LABEL_USER,
	LABEL_KERNEL,
};

struct tree_label {
	const char *name;
	uint32_t object;
	enum label_kind kind;
	bool unnamed;
};

/* A label at one source line. The key of a node is the index of its site. */
struct tree_site {
	uint32_t label, file, line;
};

/* Item 0 of each array is the root's. */
struct labelled_tree {
	struct calltree calls;
	struct profile *profile;
	bool detailed;		/* a module's path and a source line tell nodes apart too */

	ARRAY(struct tree_label) labels;
	ARRAY(const char *) files;
	ARRAY(struct tree_site) sites;

	struct idmap names, label_ids, file_ids, site_ids;
	uint32_t *location_sites, *inlined_sites, *process_nodes;	/* 0 until needed */
};

void labelled_tree_init(struct labelled_tree *tree, struct profile *profile, bool detailed);
void labelled_tree_free(struct labelled_tree *tree);

/* Returns the node of the sample's own location; or the root, once the tree is full. */
uint32_t labelled_tree_add(struct labelled_tree *tree, const struct tb7_sample *sample);

/* Fails if the tree is full. */
int labelled_tree_check(const struct labelled_tree *tree, struct error *err);

#endif

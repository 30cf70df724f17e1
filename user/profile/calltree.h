/* SPDX-License-Identifier: GPL-2.0 */
/* The main event's stacks, as a tree of functions from the outermost down. */
#ifndef SEP_PROFILE_CALLPATHS_H
#define SEP_PROFILE_CALLPATHS_H

#include "profile/profile.h"

#define CALLPATHS_MAX_NODES	50000000
#define CALLPATHS_NO_KEY		UINT32_MAX

/* Numbered after its parent. Node 0 is the root, and has no function. */
struct call_node {
	uint32_t parent, function;
	uint32_t child, sibling;	/* 0 ends the list */
	uint64_t self, total;
};

/* A stack that lacks its outer part hangs below the profile's function that says why. */
struct callpaths {
	ARRAY(struct call_node) nodes;
};

int callpaths_build(struct callpaths *tree, struct profile *profile, struct error *err);
void callpaths_free(struct callpaths *tree);

typedef uint32_t callpaths_key_fn(const void *context, const struct call_node *node,
				 const struct call_node *parent);

/*
 * For each key below @nr_keys, the samples whose stack has a node with that key,
 * however many such nodes it has. To be freed.
 */
uint64_t *callpaths_totals(const struct callpaths *tree, size_t nr_keys, callpaths_key_fn *key_of,
			   const void *context);
/* Those of each function. */
uint64_t *callpaths_function_totals(const struct callpaths *tree, const struct profile *profile);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Suggests the names that a mistyped one may have been meant to be. */
#ifndef SEP_BASE_NEAREST_H
#define SEP_BASE_NEAREST_H

#include <stddef.h>

#define NEAREST_MOST 3

/* Set @typed, and leave the rest 0. */
struct nearest {
	const char *typed;
	struct suggestion {
		const char *name;
		size_t distance;
	} best[NEAREST_MOST + 1];	/* sorted; the last is room for the one that drops out */
	size_t count;
};

/* @name must last until nearest_join(). */
void nearest_consider(struct nearest *nearest, const char *name);
/* "A, B or C", to be freed; NULL if no name is like it. */
char *nearest_join(const struct nearest *nearest);

#endif

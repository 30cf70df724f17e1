/* SPDX-License-Identifier: GPL-2.0 */
/* A report that is several tables. */
#ifndef SEP_ANALYSIS_SECTIONS_H
#define SEP_ANALYSIS_SECTIONS_H

#include "output/table.h"

struct section {
	const char *key;	/* in CSV and JSON; NULL to leave it out of them */
	const char *title;	/* in text; NULL to leave it out of that, "" for no heading */
	struct table table;	/* -limit applies unless it is whole */
};

/*
 * Text has the tables one below the other, and JSON an array for each. CSV has
 * the columns of them all, after one that says which table a row is of.
 */
void sections_write(struct view *view, struct section *sections, size_t count);

/* The rows as an array of objects. */
json_t *section_json(struct view *view, struct section *section);

/* The cell "core", which text has only for a hybrid machine. */
void table_core(struct table *table, const char *core);

/* Nanoseconds, as seconds. */
void table_seconds(struct table *table, const char *key, const char *title, uint64_t ns);

#endif

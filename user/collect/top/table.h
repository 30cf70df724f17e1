/* SPDX-License-Identifier: GPL-2.0 */
/* One table of sep -top: the functions of an interval, the hottest first. */
#ifndef SEP_COLLECT_TOP_TABLE_H
#define SEP_COLLECT_TOP_TABLE_H

#include <stdio.h>

#include "collect/top/histogram.h"

struct top_row {
	uint64_t samples;
	char *module, *function;
	bool is_script;
};

struct top_interval {
	double end, length;	/* in seconds; the former from the start of the collection */
	uint64_t lost;
};

struct top_table {
	struct top_interval interval;
	uint64_t samples, idle;

	ARRAY(struct top_row) rows;
};

struct top_style {
	size_t rows;		/* of functions */
	size_t lines, columns;	/* in all; 0 for any number */
	bool bold;
};

/* Fills an empty @table with up to @limit rows of @histogram's ended interval, once grouped. */
void top_table_fill(struct top_table *table, const struct top_histogram *histogram, size_t limit);
/* @profile has the event and the notices. */
void top_table_write(const struct top_table *table, const struct profile *profile,
		     const struct top_style *style, FILE *out);
void top_table_free(struct top_table *table);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* -column, -sort-asc and -sort-desc: choosing a table's columns, and its order, by their names. */
#ifndef SEP_REPORT_COLUMNS_H
#define SEP_REPORT_COLUMNS_H

#include "format/grid.h"
#include "report/context.h"

/* Whether view->columns has the column of figures that is called @name. */
bool columns_include(const struct view *view, const char *name);

/* Warns of each of view->columns that none of @titles fits. Returns whether any figures do. */
bool columns_check(struct view *view, const struct grid_cells *titles);

/*
 * The indexes of @count rows in the order of view->sort_by, to be freed. @cells has the rows one
 * after another, and each is as long as @titles.
 */
size_t *columns_sort(struct view *view, const struct grid_cells *titles,
		     const struct grid_cells *cells, size_t count);

#endif

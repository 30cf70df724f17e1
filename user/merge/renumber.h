/* SPDX-License-Identifier: GPL-2.0 */
/* Gives the rows of an input file their numbers in the output, for both merging and splicing. */
#ifndef SEP_MERGE_RENUMBER_H
#define SEP_MERGE_RENUMBER_H

#include "base/idmap.h"
#include "tb7/table.h"

struct renumbering {
	/* New numbers by old, since a task may go on from an earlier input under its row there. */
	ARRAY(uint32_t) processes, threads;
	/* Likewise, or NULL, for other tables: a merge writes the rows that are alike once. */
	uint32_t *shared[TB7_NR_TABLES];
	/* The rows of the rest follow this many from earlier inputs. */
	uint32_t before[TB7_NR_TABLES];
};

static inline uint64_t renumber(const struct renumbering *numbers, enum tb7_table_kind kind,
				uint64_t row)
{
	if (!row)
		return 0;
	if (numbers->shared[kind])
		return numbers->shared[kind][row];
	if (kind == TB7_PROCESSES)
		return numbers->processes.items[row];
	return kind == TB7_THREADS ? numbers->threads.items[row] : row + numbers->before[kind];
}

static inline void renumber_row(const struct renumbering *numbers, enum tb7_table_kind kind,
				const void *row, union tb7_cell copy[TB7_MAX_COLUMNS])
{
	memcpy(copy, row, tb7_schemas[kind].nr_columns * sizeof(*copy));
	for (unsigned int i = 0; i < tb7_schemas[kind].nr_columns; i++)
		if (tb7_references[kind][i])
			copy[i].number = renumber(numbers, tb7_references[kind][i], copy[i].number);
}

/* The link of an off-CPU sample is the thread that woke it; that of any other is a region. */
static inline void renumber_sample(const struct renumbering *numbers, struct tb7_sample *sample,
				   bool off_cpu)
{
	sample->thread = renumber(numbers, TB7_THREADS, sample->thread);
	sample->location = renumber(numbers, TB7_LOCATIONS, sample->location);
	sample->frame = renumber(numbers, TB7_FRAMES, sample->frame);
	sample->branch = renumber(numbers, TB7_BRANCHES, sample->branch);
	sample->task = renumber(numbers, TB7_TASKS, sample->task);
	sample->link = renumber(numbers, off_cpu ? TB7_THREADS : TB7_REGIONS, sample->link);
}

/* The last row that each task id had in one segment, for the next to continue. Zeroes are empty. */
struct last_rows {
	struct idmap ids;

	ARRAY(uint32_t) rows;
};

static inline void last_rows_set(struct last_rows *last, uint64_t id, uint32_t row)
{
	uint32_t number = idmap_get(&last->ids, id, 0);

	array_reserve(&last->rows, 1);
	last->rows.count = last->ids.keys.count;
	last->rows.items[number] = row;
}

/* The row of @id, or 0. Only the first to ask gets it: a later task has reused the id. */
static inline uint32_t last_rows_claim(struct last_rows *last, uint64_t id)
{
	uint32_t number, row;

	if (!last->rows.items || !idmap_find(&last->ids, id, 0, &number))
		return 0;
	row = last->rows.items[number];
	last->rows.items[number] = 0;
	return row;
}

static inline void last_rows_clear(struct last_rows *last)
{
	idmap_free(&last->ids);
	free(last->rows.items);
	*last = (struct last_rows){};
}

#endif

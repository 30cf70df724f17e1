// SPDX-License-Identifier: GPL-2.0
#include "tb7/table.h"

#include <assert.h>

static_assert(sizeof(const char *) == sizeof(uint64_t), "a row is an array of cells");

#define SCHEMA(row, ...) { sizeof(struct row) / sizeof(union tb7_cell), { __VA_ARGS__ } }

const struct tb7_schema tb7_schemas[TB7_NR_TABLES] = {
	[TB7_RUN]	= SCHEMA(tb7_run, TB7_PLAIN, TB7_PLAIN, TB7_PLAIN, TB7_PLAIN, TB7_TEXT,
				 TB7_TEXT, TB7_TEXT, TB7_TEXT, TB7_TEXT, TB7_TEXT, TB7_TEXT,
				 TB7_TEXT, TB7_TEXT, TB7_TEXT, TB7_TEXT,
				 TB7_TEXT, TB7_TEXT, TB7_TEXT, TB7_TEXT, TB7_PLAIN, TB7_PLAIN,
				 TB7_PLAIN, TB7_PLAIN, TB7_PLAIN, TB7_PLAIN, TB7_PLAIN, TB7_PLAIN,
				 TB7_TEXT, TB7_TEXT),
	[TB7_ARGUMENTS]	= SCHEMA(tb7_argument, TB7_TEXT),
	[TB7_CPUS]	= SCHEMA(tb7_cpu, TB7_DELTA, TB7_TEXT),
	[TB7_EVENTS]	= SCHEMA(tb7_event, TB7_TEXT, TB7_PLAIN, TB7_PLAIN, TB7_PLAIN, TB7_PLAIN,
				 TB7_PLAIN, TB7_PLAIN, TB7_PLAIN, TB7_PLAIN),
	[TB7_MODULES]	= SCHEMA(tb7_module, TB7_PLAIN, TB7_PLAIN, TB7_TEXT, TB7_TEXT, TB7_PLAIN,
				 TB7_PLAIN, TB7_PLAIN, TB7_PLAIN),
	[TB7_PROCESSES]	= SCHEMA(tb7_process, TB7_DELTA, TB7_DELTA, TB7_TEXT, TB7_TEXT, TB7_DELTA,
				 TB7_RUNS, TB7_TEXT),
	[TB7_THREADS]	= SCHEMA(tb7_thread, TB7_DELTA, TB7_DELTA, TB7_TEXT, TB7_PLAIN, TB7_TEXT,
				 TB7_RUNS),
	[TB7_MAPPINGS]	= SCHEMA(tb7_mapping, TB7_DELTA, TB7_PLAIN, TB7_PLAIN, TB7_PLAIN,
				 TB7_PLAIN),
	[TB7_LOCATIONS]	= SCHEMA(tb7_location, TB7_PLAIN, TB7_PLAIN),
	[TB7_FRAMES]	= SCHEMA(tb7_frame, TB7_FRESH, TB7_FRESH, TB7_RUNS),
	[TB7_SYMBOLS]	= SCHEMA(tb7_symbol, TB7_RUNS, TB7_DELTA, TB7_PLAIN, TB7_TEXT, TB7_TEXT,
				 TB7_PLAIN, TB7_TEXT, TB7_TEXT, TB7_PLAIN),
	[TB7_TOTALS]	= SCHEMA(tb7_totals, TB7_DELTA, TB7_PLAIN, TB7_PLAIN, TB7_PLAIN, TB7_PLAIN,
				 TB7_PLAIN, TB7_PLAIN, TB7_PLAIN),
	[TB7_COUNTS]	= SCHEMA(tb7_count, TB7_DELTA, TB7_PLAIN, TB7_PLAIN, TB7_PLAIN, TB7_PLAIN,
				 TB7_DELTA),
	[TB7_MARKERS]	= SCHEMA(tb7_marker, TB7_PLAIN, TB7_DELTA, TB7_PLAIN, TB7_TEXT),
	[TB7_NOTICES]	= SCHEMA(tb7_notice, TB7_TEXT, TB7_TEXT),
	[TB7_END]	= SCHEMA(tb7_end, TB7_PLAIN, TB7_PLAIN, TB7_TEXT, TB7_PLAIN, TB7_PLAIN),
	[TB7_PROGRAM]	= SCHEMA(tb7_program, TB7_PLAIN),
	[TB7_SAMPLES]	= SCHEMA(tb7_sample, TB7_RUNS, TB7_RUNS, TB7_RUNS, TB7_RUNS, TB7_DELTA,
				 TB7_FRESH, TB7_FRESH, TB7_PLAIN, TB7_PLAIN, TB7_DELTA, TB7_PLAIN,
				 TB7_FRESH, TB7_DELTA, TB7_RUNS),
	[TB7_TEXTS]	= SCHEMA(tb7_text, TB7_TEXT),
	[TB7_LINES]	= SCHEMA(tb7_line, TB7_DELTA, TB7_PLAIN, TB7_FRESH, TB7_DELTA, TB7_FRESH,
				 TB7_FRESH),
	[TB7_SYMBOLIZATIONS]	= SCHEMA(tb7_symbolization, TB7_DELTA, TB7_PLAIN),
	[TB7_BRANCHES]	= SCHEMA(tb7_branch, TB7_FRESH, TB7_FRESH, TB7_FRESH, TB7_RUNS, TB7_PLAIN),
	[TB7_REGIONS]	= SCHEMA(tb7_region, TB7_DELTA, TB7_PLAIN, TB7_PLAIN, TB7_TEXT),
	[TB7_LIFETIMES]	= SCHEMA(tb7_lifetime, TB7_DELTA, TB7_DELTA, TB7_DELTA),
	[TB7_CODE]	= SCHEMA(tb7_code, TB7_DELTA, TB7_RUNS, TB7_TEXT, TB7_DELTA, TB7_TEXT),
	[TB7_PLACEMENTS]	= SCHEMA(tb7_placement, TB7_DELTA, TB7_DELTA, TB7_PLAIN),
	[TB7_TASKS]	= SCHEMA(tb7_task, TB7_PLAIN, TB7_RUNS, TB7_TEXT, TB7_TEXT),
	[TB7_TASK_TIMES]	= SCHEMA(tb7_task_time, TB7_DELTA, TB7_PLAIN, TB7_DELTA, TB7_DELTA,
					 TB7_PLAIN, TB7_PLAIN, TB7_RUNS, TB7_PLAIN, TB7_PLAIN),
};

#define COLUMN(type, member) (offsetof(struct type, member) / sizeof(union tb7_cell))

const uint8_t tb7_references[TB7_NR_TABLES][TB7_MAX_COLUMNS] = {
	[TB7_THREADS][COLUMN(tb7_thread, process)]	= TB7_PROCESSES,
	[TB7_THREADS][COLUMN(tb7_thread, previous)]	= TB7_THREADS,
	[TB7_MAPPINGS][COLUMN(tb7_mapping, process)]	= TB7_PROCESSES,
	[TB7_MAPPINGS][COLUMN(tb7_mapping, module)]	= TB7_MODULES,
	[TB7_LOCATIONS][COLUMN(tb7_location, module)]	= TB7_MODULES,
	[TB7_FRAMES][COLUMN(tb7_frame, caller)]		= TB7_FRAMES,
	[TB7_FRAMES][COLUMN(tb7_frame, location)]	= TB7_LOCATIONS,
	[TB7_SYMBOLS][COLUMN(tb7_symbol, module)]	= TB7_MODULES,
	[TB7_LINES][COLUMN(tb7_line, location)]		= TB7_LOCATIONS,
	[TB7_LINES][COLUMN(tb7_line, file)]		= TB7_TEXTS,
	[TB7_LINES][COLUMN(tb7_line, function)]		= TB7_TEXTS,
	[TB7_LINES][COLUMN(tb7_line, origin)]		= TB7_TEXTS,
	[TB7_SYMBOLIZATIONS][COLUMN(tb7_symbolization, module)]	= TB7_MODULES,
	[TB7_BRANCHES][COLUMN(tb7_branch, older)]	= TB7_BRANCHES,
	[TB7_BRANCHES][COLUMN(tb7_branch, from)]	= TB7_LOCATIONS,
	[TB7_BRANCHES][COLUMN(tb7_branch, to)]		= TB7_LOCATIONS,
	[TB7_REGIONS][COLUMN(tb7_region, process)]	= TB7_PROCESSES,
	[TB7_LIFETIMES][COLUMN(tb7_lifetime, thread)]	= TB7_THREADS,
	[TB7_PLACEMENTS][COLUMN(tb7_placement, location)]	= TB7_LOCATIONS,
	[TB7_PLACEMENTS][COLUMN(tb7_placement, code)]	= TB7_CODE,
	[TB7_TASKS][COLUMN(tb7_task, outer)]		= TB7_TASKS,
	[TB7_TASK_TIMES][COLUMN(tb7_task_time, thread)]	= TB7_THREADS,
	[TB7_TASK_TIMES][COLUMN(tb7_task_time, task)]	= TB7_TASKS,
};

uint64_t tb7_weight(const struct tb7_table *table)
{
	const struct tb7_schema *schema = &tb7_schemas[table->kind];
	const union tb7_cell *cells = table->rows;
	uint64_t weight = table->nr_rows * TB7_ROW_WEIGHT;

	for (unsigned int column = 0; column < schema->nr_columns; column++) {
		if (schema->encodings[column] != TB7_TEXT)
			continue;
		for (size_t row = 0; row < table->nr_rows; row++)
			weight += strlen(cells[row * schema->nr_columns + column].text);
	}
	return weight;
}

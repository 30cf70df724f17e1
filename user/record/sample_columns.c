// SPDX-License-Identifier: GPL-2.0
#include "profile/lanes.h"

#include <sys/mman.h>
#include <unistd.h>

#include "tb7/table.h"

enum {
	CPU	 = TB7_SAMPLE_COLUMN(cpu),
	EVENT	 = TB7_SAMPLE_COLUMN(event),
	THREAD	 = TB7_SAMPLE_COLUMN(thread),
	TIME	 = TB7_SAMPLE_COLUMN(time),
	LOCATION = TB7_SAMPLE_COLUMN(location),
};

static bool is_plain(size_t column)
{
	return column == THREAD || column == TIME || column == LOCATION;
}

/* Few of its zeroes are ever touched, so the kernel is kept from making huge pages of them. */
static void *sparse_array(size_t count, size_t size)
{
	char *array = xcalloc(count, size);
	size_t into_page = (uintptr_t)array % (size_t)getpagesize();

	madvise(array - into_page, into_page + count * size, MADV_NOHUGEPAGE);
	return array;
}

void lanes_init(struct lanes *lanes, struct tb7_writer *writer, unsigned int nr_events)
{
	*lanes = (struct lanes){
		.writer = writer,
		.nr_events = nr_events,
		.sizes = sparse_array((size_t)(TB7_MAX_CPU + 1) * nr_events, sizeof(uint32_t)),
		.lane_of = xmalloc(TB7_MAX_ROWS * sizeof(uint32_t)),
		.spare = xmalloc(TB7_MAX_ROWS * sizeof(uint64_t)),
	};
	for (size_t column = 0; column < TB7_SAMPLE_COLUMNS; column++)
		lanes->columns[column] = sparse_array(TB7_MAX_ROWS, sizeof(uint64_t));
}

void lanes_free(struct lanes *lanes)
{
	for (size_t column = 0; column < TB7_SAMPLE_COLUMNS; column++)
		free(lanes->columns[column]);
	free(lanes->spare);
	free(lanes->lane_of);
	free(lanes->sizes);
}

void lanes_add(struct lanes *lanes, const struct tb7_sample *row)
{
	const union tb7_cell *cells = (const union tb7_cell *)row;

#pragma GCC unroll 16
	for (size_t column = THREAD; column < TB7_SAMPLE_COLUMNS; column++) {
		if (is_plain(column) || !cells[column].number)
			continue;
		lanes->columns[column][lanes->count] = cells[column].number;
		lanes->used[column] = true;
	}
	lanes_add_plain(lanes, row);
}

static void fill(uint64_t *column, size_t count, uint64_t value)
{
	for (size_t i = 0; i < count; i++)
		column[i] = value;
}

/* Turns each lane's size into its start, and fills what there is of @cpus and @events. */
static void lay_out(struct lanes *lanes, uint64_t *cpus, uint64_t *events)
{
	uint32_t start = 0;

	for (size_t lane = 0; lane < lanes->nr_lanes; lane++) {
		uint32_t size = lanes->sizes[lane];

		if (cpus)
			fill(cpus + start, size, lane / lanes->nr_events);
		if (events)
			fill(events + start, size, lane % lanes->nr_events);
		lanes->sizes[lane] = start;
		start += size;
	}
}

/* Turns each sample's lane into its place. */
static void find_places(struct lanes *lanes)
{
	uint32_t *next = lanes->sizes, *places = lanes->lane_of;

	for (size_t i = 0, count = lanes->count; i < count; i++)
		places[i] = next[places[i]]++;
}

static void move_to_places(struct lanes *lanes, size_t column)
{
	uint64_t *from = lanes->columns[column], *to = lanes->spare;
	const uint32_t *places = lanes->lane_of;

	for (size_t i = 0, count = lanes->count; i < count; i++)
		to[places[i]] = from[i];
	if (!is_plain(column)) {
		memcpy(from, to, lanes->count * sizeof(*to));
		return;
	}
	lanes->columns[column] = to;
	lanes->spare = from;
}

void lanes_write(struct lanes *lanes)
{
	uint64_t *columns[TB7_SAMPLE_COLUMNS] = {
		[CPU] = lanes->nr_lanes > lanes->nr_events ? lanes->columns[CPU] : NULL,
		[EVENT] = lanes->nr_events > 1 ? lanes->columns[EVENT] : NULL,
	};
	bool mixed = lanes->count && lanes->sizes[lanes->lane_of[0]] != lanes->count;

	lay_out(lanes, columns[CPU], columns[EVENT]);
	if (mixed)
		find_places(lanes);
	memset(lanes->sizes, 0, lanes->nr_lanes * sizeof(*lanes->sizes));
	for (size_t column = THREAD; column < TB7_SAMPLE_COLUMNS; column++) {
		if (!is_plain(column) && !lanes->used[column])
			continue;
		if (mixed)
			move_to_places(lanes, column);
		columns[column] = lanes->columns[column];
	}
	tb7_write_columns(lanes->writer, columns, lanes->count);
	for (size_t column = THREAD; column < TB7_SAMPLE_COLUMNS; column++) {
		if (lanes->used[column])
			memset(columns[column], 0, lanes->count * sizeof(uint64_t));
		lanes->used[column] = false;
	}
	lanes->count = 0;
}

// SPDX-License-Identifier: GPL-2.0
#include "record/sample_columns.h"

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

void sample_columns_init(struct sample_columns *buffer, struct tb7_writer *writer,
			 unsigned int nr_events)
{
	*buffer = (struct sample_columns){
		.writer = writer,
		.nr_events = nr_events,
		.first_group = SIZE_MAX,
		.sizes = sparse_array((size_t)(TB7_MAX_CPU + 1) * nr_events, sizeof(uint32_t)),
		.group_of = xmalloc(TB7_MAX_ROWS * sizeof(uint32_t)),
		.spare = xmalloc(TB7_MAX_ROWS * sizeof(uint64_t)),
	};
	for (size_t column = 0; column < TB7_SAMPLE_COLUMNS; column++)
		buffer->columns[column] = sparse_array(TB7_MAX_ROWS, sizeof(uint64_t));
}

void sample_columns_free(struct sample_columns *buffer)
{
	for (size_t column = 0; column < TB7_SAMPLE_COLUMNS; column++)
		free(buffer->columns[column]);
	free(buffer->spare);
	free(buffer->group_of);
	free(buffer->sizes);
}

void sample_columns_add(struct sample_columns *buffer, const struct tb7_sample *row)
{
	const union tb7_cell *cells = (const union tb7_cell *)row;

#pragma GCC unroll 16
	for (size_t column = THREAD; column < TB7_SAMPLE_COLUMNS; column++) {
		if (is_plain(column) || !cells[column].number)
			continue;
		buffer->columns[column][buffer->count] = cells[column].number;
		buffer->used[column] = true;
	}
	sample_columns_add_plain(buffer, row);
}

static void fill(uint64_t *column, size_t count, uint64_t value)
{
	for (size_t i = 0; i < count; i++)
		column[i] = value;
}

/* Turns each group's size into its start, and fills @cpus and @events, which may be NULL. */
static void lay_out(struct sample_columns *buffer, uint64_t *cpus, uint64_t *events)
{
	uint32_t start = 0;

	for (size_t group = buffer->first_group; group < buffer->nr_groups; group++) {
		uint32_t size = buffer->sizes[group];

		if (cpus)
			fill(cpus + start, size, group / buffer->nr_events);
		if (events)
			fill(events + start, size, group % buffer->nr_events);
		buffer->sizes[group] = start;
		start += size;
	}
}

/* Turns each sample's group into its position in the chunk. */
static void find_positions(struct sample_columns *buffer)
{
	uint32_t *next = buffer->sizes, *positions = buffer->group_of;

	for (size_t i = 0, count = buffer->count; i < count; i++)
		positions[i] = next[positions[i]]++;
}

static void move_to_positions(struct sample_columns *buffer, size_t column)
{
	uint64_t *from = buffer->columns[column], *to = buffer->spare;
	const uint32_t *positions = buffer->group_of;

	for (size_t i = 0, count = buffer->count; i < count; i++)
		to[positions[i]] = from[i];
	if (!is_plain(column)) {
		memcpy(from, to, buffer->count * sizeof(*to));
		return;
	}
	buffer->columns[column] = to;
	buffer->spare = from;
}

void sample_columns_write(struct sample_columns *buffer)
{
	uint64_t *columns[TB7_SAMPLE_COLUMNS] = {
		[CPU] = buffer->nr_groups > buffer->nr_events ? buffer->columns[CPU] : NULL,
		[EVENT] = buffer->nr_events > 1 ? buffer->columns[EVENT] : NULL,
	};
	bool mixed = buffer->count && buffer->sizes[buffer->group_of[0]] != buffer->count;

	lay_out(buffer, columns[CPU], columns[EVENT]);
	if (mixed)
		find_positions(buffer);
	for (size_t group = buffer->first_group; group < buffer->nr_groups; group++)
		buffer->sizes[group] = 0;
	for (size_t column = THREAD; column < TB7_SAMPLE_COLUMNS; column++) {
		if (!is_plain(column) && !buffer->used[column])
			continue;
		if (mixed)
			move_to_positions(buffer, column);
		columns[column] = buffer->columns[column];
	}
	tb7_write_columns(buffer->writer, columns, buffer->count);
	for (size_t column = THREAD; column < TB7_SAMPLE_COLUMNS; column++) {
		if (buffer->used[column])
			memset(columns[column], 0, buffer->count * sizeof(uint64_t));
		buffer->used[column] = false;
	}
	buffer->count = 0;
}

// SPDX-License-Identifier: GPL-2.0
#include "symbols/dwarf_package.h"

enum { SECTION_INFO = 1, SECTION_ABBREV = 3, SECTION_STR_OFFSETS = 6, SECTION_RNGLISTS = 8 };

#define MAX_COLUMNS 16

/* The unit's row, from 1; or 0. */
static uint64_t find_row(struct bytes ids, struct bytes rows, uint64_t id)
{
	uint64_t nr_slots = ids.left / 8, mask = nr_slots - 1;
	uint64_t slot = id & mask, step = (id >> 32 & mask) | 1;

	for (uint64_t i = 0; i < nr_slots; i++, slot = (slot + step) & mask) {
		uint64_t row = bytes_peek(rows, 4 * slot, 4);

		if (!row || bytes_peek(ids, 8 * slot, 8) == id)
			return row;
	}
	return 0;
}

static struct bytes *section_of(struct split_sections *sections, uint64_t kind, uint64_t version)
{
	switch (kind) {
	case SECTION_INFO:
		return &sections->info;
	case SECTION_ABBREV:
		return &sections->abbrev;
	case SECTION_STR_OFFSETS:
		return &sections->str_offsets;
	case SECTION_RNGLISTS:
		return version == 5 ? &sections->rnglists : NULL;
	default:
		return NULL;
	}
}

bool package_find_unit(struct bytes index, uint64_t id, struct split_sections *sections)
{
	uint64_t version = bytes_number(&index, 4), nr_columns = bytes_number(&index, 4);
	uint64_t nr_rows = bytes_number(&index, 4), nr_slots = bytes_number(&index, 4);
	struct bytes ids = bytes_take(&index, 8 * nr_slots);
	uint64_t row = find_row(ids, bytes_take(&index, 4 * nr_slots), id);

	if ((version != 2 && version != 5) || nr_columns > MAX_COLUMNS || !row || row > nr_rows)
		return false;
	/* A row of the columns' kinds is followed by the rows of offsets, and those of sizes. */
	for (uint64_t i = 0; i < nr_columns; i++) {
		struct bytes *section = section_of(sections, bytes_peek(index, 4 * i, 4), version);
		uint64_t offset = bytes_peek(index, 4 * (row * nr_columns + i), 4);
		uint64_t size = bytes_peek(index, 4 * ((nr_rows + row) * nr_columns + i), 4);

		if (section) {
			struct bytes rest = bytes_from(*section, offset);

			*section = bytes_take(&rest, size);
		}
	}
	return sections->info.left;
}

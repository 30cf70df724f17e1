// SPDX-License-Identifier: GPL-2.0
/* The compilers' optimization records, their object files, and what the sandboxes send. */
#define ZLIB_CONST
#include <unistd.h>
#include <zlib.h>

#include "fuzz/fuzz.h"
#include "loops/remarks_units.h"
#include "loops/x86_same_code.h"

static bool has_loops(struct record_entries *entries)
{
	bool has = false;

	array_for_each(entry, entries) {
		assert(entry->kind < NR_ENTRY_KINDS);
		assert(strlen(entry->text) <= REMARK_MAX_TEXT);
		has |= entry->kind <= ENTRY_VECTORIZED;
	}
	record_free(entries);
	return has;
}

static bool parse(bool (*parser)(struct record_entries *, int), struct bytes input)
{
	int __autoclose fd = fuzz_file(input);
	struct record_entries entries = {};
	bool whole = parser(&entries, fd);

	return has_loops(&entries) && whole;
}

/* A fuzzer's changes would not get through the checksum. */
static bool parse_json(struct bytes input)
{
	size_t size = 2 * input.left + 64;
	uint8_t __autofree *packed = xmalloc(size);
	z_stream stream = {
		.next_in = input.at, .avail_in = (unsigned int)input.left,
		.next_out = packed, .avail_out = (unsigned int)size,
	};

	deflateInit2(&stream, 0, Z_DEFLATED, MAX_WBITS + 16, 1, Z_DEFAULT_STRATEGY);
	deflate(&stream, Z_FINISH);
	deflateEnd(&stream);
	return parse(record_parse_gcc, (struct bytes){ packed, stream.total_out });
}

static bool receive_units(struct bytes input)
{
	struct build_units units = build_units_receive(xmemdup(input.at, input.left, input.left),
						       input.left);
	const struct build_unit *unit = build_units_find(&units, 64);
	bool found = unit && strlen(unit->name) + strlen(unit->folder) + strlen(unit->producer) +
			     strlen(unit->split_name) + strlen(unit->split_path);

	build_units_free(&units);
	return found;
}

/* The linked code of a function "run", and then its object file. */
static bool compare_object(struct bytes input)
{
	struct bytes code = bytes_take(&input, bytes_number(&input, 1));
	struct image object;
	bool same;

	if (!input.left ||
	    !image_open_memory(&object, xmemdup(input.at, input.left, input.left), input.left))
		return false;
	same = x86_object_has_code(&object, "run", code);
	image_close(&object);
	return x86_count_instructions(code) && same;
}

bool fuzz_remarks(struct bytes input)
{
	struct record_entries entries;

	switch (bytes_number(&input, 1)) {
	case 'j':
		return parse_json(input);
	case 'z':
		return parse(record_parse_gcc, input);
	case 'y':
		return parse(record_parse_clang, input);
	case 'e':
		entries = record_receive(input);
		return has_loops(&entries);
	case 'u':
		return receive_units(input);
	case 'o':
		return compare_object(input);
	default:
		return false;
	}
}

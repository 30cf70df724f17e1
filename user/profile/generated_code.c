// SPDX-License-Identifier: GPL-2.0
#include "profile/generated_code.h"

struct tb7_placement *generated_placements(const struct profile *profile)
{
	struct tb7_placement *placements = xcalloc(profile->locations.count, sizeof(*placements));

	array_for_each(placement, &profile->placements)
		placements[placement->location] = *placement;
	return placements;
}

static int digit_of(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static bool append_row(struct function_code *code, const struct tb7_code *row)
{
	size_t digits = strspn(row->bytes, "0123456789abcdef");

	if (!digits || digits % 2 || row->bytes[digits] ||
	    row->address != code->address + code->bytes.count ||
	    code->bytes.count + digits / 2 > FUNCTION_MAX_SIZE)
		return false;
	code_marks_add(&code->lines, code->bytes.count, row->file, (uint32_t)row->line);
	for (const char *at = row->bytes; *at; at += 2)
		*array_push(&code->bytes) = (uint8_t)(digit_of(at[0]) << 4 | digit_of(at[1]));
	return true;
}

void generated_code_read(struct function_code *code, const struct profile *profile, uint64_t row)
{
	const struct tb7_code *item = &profile->code.items[row - 1];
	const struct tb7_code *end = profile->code.items + profile->code.count;

	code->address = item->address;
	while (append_row(code, item) && ++item < end && item->flags & TB7_CODE_CONTINUES)
		continue;
}

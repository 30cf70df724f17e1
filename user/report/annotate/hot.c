// SPDX-License-Identifier: GPL-2.0
/* Finds where in a function its samples are. */
#include <sys/param.h>

#include "report/annotate/annotation.h"

#define WINDOW		16	/* instructions: a part grows from the hottest so many */
#define LEAST_WINDOW	4
#define WIDEST_GAP	4	/* of cold instructions that it grows across */
#define BEFORE		3	/* of context: a sample lands after its cause */
#define AFTER		2
#define FAINT_PERCENT	1	/* of a part: less does not widen it */

static int compare_heat(const void *left, const void *right)
{
	const struct annotated_row *a = left, *b = right;

	return compare_u64(b->amount, a->amount) ?: compare_u64(a->address, b->address) ?:
	       strcmp(a->file, b->file) ?: compare_u64(a->line, b->line);
}

void annotate_keep_hottest(struct annotated_rows *rows, size_t most)
{
	array_sort(rows->items, rows->count, sizeof(*rows->items), compare_heat);
	rows->count = partition_point(i, MIN(rows->count, most), rows->items[i].amount);
}

static bool is_taken(const struct hot_parts *parts, const struct listing *listing, size_t index)
{
	array_for_each(part, parts) {
		uintptr_t offset = (uintptr_t)&listing->rows.items[index] - (uintptr_t)part->rows;

		if (offset < part->count * sizeof(*part->rows))
			return true;
	}
	return false;
}

/* How far the next row above @faint is from the row @from, in the direction @step; or 0. */
static size_t find_warm(const struct hot_parts *parts, const struct listing *listing, size_t from,
			size_t step, uint64_t faint)
{
	for (size_t distance = 1; distance <= WIDEST_GAP + 1; distance++) {
		size_t index = from + distance * step;

		if (index >= listing->rows.count || is_taken(parts, listing, index))
			break;
		if (listing->rows.items[index].amount > faint)
			return distance;
	}
	return 0;
}

/* Fits it to the rows that have more than next to nothing, and then adds context. */
static struct hot_part frame(const struct hot_parts *parts, const struct listing *listing,
			     struct hot_part window, size_t longest)
{
	const struct annotated_row *rows = listing->rows.items;
	size_t first = (size_t)(window.rows - rows), last = first + window.count - 1;
	uint64_t faint = window.amount / (100 / FAINT_PERCENT);
	struct hot_part part = {};

	while (first < last && rows[first].amount <= faint)
		first++;
	while (first < last && rows[last].amount <= faint)
		last--;
	for (;;) {
		size_t up = find_warm(parts, listing, first, (size_t)-1, faint);
		size_t down = find_warm(parts, listing, last, 1, faint);

		if (up + down == 0 || last - first + up + down + BEFORE + AFTER >= longest)
			break;
		first -= up;
		last += down;
	}
	for (int i = 0; i < BEFORE && first && !is_taken(parts, listing, first - 1); i++)
		first--;
	for (int i = 0; i < AFTER && last + 1 < listing->rows.count &&
	     !is_taken(parts, listing, last + 1); i++)
		last++;
	for (part.rows = rows + first; first <= last; first++, part.count++)
		part.amount += rows[first].amount;
	return part;
}

static struct hot_part hottest_window(const struct hot_parts *parts, const struct listing *listing,
				      size_t size)
{
	struct hot_part window = { .rows = listing->rows.items }, best = {};

	for (size_t i = 0; i < listing->rows.count; i++) {
		if (is_taken(parts, listing, i)) {
			window = (struct hot_part){ .rows = &listing->rows.items[i + 1] };
			continue;
		}
		window.amount += listing->rows.items[i].amount;
		if (window.count < size)
			window.count++;
		else
			window.amount -= window.rows++->amount;
		if (window.amount > best.amount)
			best = window;
	}
	return best;
}

static int compare_parts(const void *left, const void *right)
{
	const struct hot_part *a = left, *b = right;

	return compare_u64(b->amount, a->amount) ?: compare_u64(a->rows->address, b->rows->address);
}

struct hot_parts annotate_hot_parts(const struct annotation *annotation, size_t most,
				    size_t longest)
{
	size_t window = MIN(WINDOW, MAX(longest, LEAST_WINDOW + BEFORE + AFTER) - BEFORE - AFTER);
	struct hot_parts parts = {};

	while (parts.count < most) {
		struct hot_part best = {};

		array_for_each(listing, &annotation->listings) {
			struct hot_part part = hottest_window(&parts, listing, window);

			if (part.amount)
				part = frame(&parts, listing, part, longest);
			best = part.amount > best.amount ? part : best;
		}
		if (!best.amount)
			break;
		*array_push(&parts) = best;
	}
	array_sort(parts.items, parts.count, sizeof(*parts.items), compare_parts);
	return parts;
}

// SPDX-License-Identifier: GPL-2.0
#include "merge/outline.h"

#include <sys/param.h>

#include "merge/content.h"

void outline_add_symbol(struct outline *outline, const struct tb7_symbol *symbol)
{
	struct tb7_symbol content = *symbol;
	uint32_t number = (uint32_t)outline->count;

	content.module = 0;
	content.start = 0;
	*array_push(outline) = (struct outline_mark){
		symbol->start, symbol->size, .symbol = number,
		.content = content_of_row(TB7_SYMBOLS, &content, 0).first | 1,
	};
}

void outline_reach(struct outline *outline, size_t symbol, uint64_t offset)
{
	struct outline_mark *mark = &outline->items[symbol];

	mark->reach = MAX(mark->reach, offset - mark->start);
}

void outline_add_unnamed(struct outline *outline, uint64_t offset)
{
	*array_push(outline) = (struct outline_mark){ .start = offset };
}

static int compare_marks(const void *left, const void *right)
{
	const struct outline_mark *a = left, *b = right;

	return compare_u64(a->start, b->start) ?: compare_u64(b->content, a->content);
}

/* It keeps one mark for each start. A symbol of size 0 can have an unnamed location there. */
void outline_sort(struct outline *outline)
{
	size_t kept = 0;

	if (!outline->count || outline->items[outline->count - 1].content)
		return;
	array_sort(outline->items, outline->count, sizeof(*outline->items), compare_marks);
	array_for_each(mark, outline)
		if (!kept || mark->start != outline->items[kept - 1].start)
			outline->items[kept++] = *mark;
	outline->count = kept;
}

/* Fails if @mark would take a location from the symbol before it, or be given to that symbol. */
static bool append(struct outline *outline, const struct outline_mark *mark)
{
	const struct outline_mark *last =
		outline->count ? &outline->items[outline->count - 1] : NULL;

	if (last && (mark->start <= last->start || mark->start - last->start <= last->reach ||
		     (!mark->content && mark->start - last->start < last->size)))
		return false;
	outline->items[outline->count++] = *mark;
	return true;
}

bool outline_join(struct outline *shared, struct outline *own, uint64_t slide)
{
	struct outline joined = {};
	bool fits = true;
	size_t next = 0;

	array_reserve(&joined, shared->count + own->count);
	for (size_t i = 0; i < own->count && fits; i++) {
		struct outline_mark mark = own->items[i];
		bool is_known;

		mark.start += slide;
		while (fits && next < shared->count && shared->items[next].start < mark.start)
			fits = append(&joined, &shared->items[next++]);
		is_known = next < shared->count && shared->items[next].start == mark.start;
		if (is_known) {
			fits &= shared->items[next].content == mark.content;
			mark.reach = MAX(mark.reach, shared->items[next].reach);
			next++;
		}
		own->items[i].is_new = !is_known && mark.content;
		fits = fits && append(&joined, &mark);
	}
	while (fits && next < shared->count)
		fits = append(&joined, &shared->items[next++]);
	free(fits ? shared->items : joined.items);
	if (fits)
		*shared = joined;
	return fits;
}

// SPDX-License-Identifier: GPL-2.0
/* The notices of a merge: its own and those of its files, but only a few of each code. */
#include "base/varargs.h"
#include "merge/content.h"
#include "merge/internal.h"

struct notice_kind {
	const char *code;
	size_t count;	/* of different texts */
};

struct merge_notices {
	struct idmap seen, codes;

	ARRAY(struct notice_kind) kinds;
	ARRAY(struct tb7_notice) kept;
};

static void add_notice(struct merge *merge, const struct tb7_notice *notice)
{
	struct merge_notices *notices = merge->notices ?: xcalloc(1, sizeof(*notices));
	struct idmap_key key = { content_of_text(notice->code), content_of_text(notice->text) };
	struct notice_kind *kind;
	uint32_t number;

	merge->notices = notices;
	if (!content_add(&notices->seen, key, &number))
		return;
	number = idmap_get_text(&notices->codes, notice->code);
	if (number == notices->kinds.count)
		*array_push(&notices->kinds) =
			(struct notice_kind){ profile_keep(merge->pool, notice->code), 0 };
	kind = &notices->kinds.items[number];
	if (merge->boundary || kind->count++ < MERGE_MOST_SAID)
		*array_push(&notices->kept) =
			(struct tb7_notice){ kind->code, profile_keep(merge->pool, notice->text) };
}

void merge_notice(struct merge *merge, const char *code, const char *format, ...)
{
	char __autofree *text = format_varargs(format);

	add_notice(merge, &(struct tb7_notice){ code, text });
}

void merge_notices_add(struct merge *merge, const struct merge_source *source)
{
	const struct profile *profile = source->profile;

	array_for_each(notice, &profile->notices)
		add_notice(merge, notice);
	if (!profile_is_complete(profile))
		merge_notice(merge, "incomplete",
			     "%s, from %s, is incomplete. It adds only its first %.1f s.",
			     merge_input_name(merge, source->input), profile->run.host,
			     profile_seconds(profile, profile->end.time));
	if (strcmp(merge->run.stacks, "none") != 0 && !strcmp(profile->run.stacks, "none"))
		merge_notice(merge, "merged_stacks",
			     "%s, from %s, has no stacks, so its samples have no callers.",
			     merge_input_name(merge, source->input), profile->run.host);
}

/* The texts of one code keep their order. */
static int compare_codes(const void *left, const void *right, void *notices)
{
	const struct tb7_notice *all = notices;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return strcmp(all[a].code, all[b].code) ?: compare_u64(a, b);
}

void merge_notices_finish(struct merge *merge)
{
	struct merge_notices __autofree *notices = merge->notices;
	uint32_t __autofree *order = NULL;

	if (!notices)
		return;
	array_for_each(kind, &notices->kinds) {
		char *text;

		if (kind->count <= MERGE_MOST_SAID)
			continue;
		text = xasprintf("there are %zu notices like that in all, and only the first %d are shown.",
				 kind->count, MERGE_MOST_SAID);
		*array_push(&notices->kept) =
			(struct tb7_notice){ kind->code, profile_adopt(merge->pool, text) };
	}
	order = xcalloc(notices->kept.count, sizeof(*order));
	for (uint32_t i = 0; i < notices->kept.count; i++)
		order[i] = i;
	qsort_r(order, notices->kept.count, sizeof(*order), compare_codes, notices->kept.items);
	for (size_t i = 0; i < notices->kept.count; i++)
		tb7_add(merge->writer, TB7_NOTICES, &notices->kept.items[order[i]]);
	idmap_free(&notices->seen);
	idmap_free(&notices->codes);
	free(notices->kinds.items);
	free(notices->kept.items);
}

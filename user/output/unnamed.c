// SPDX-License-Identifier: GPL-2.0
#include "output/unnamed.h"

#include "profile/lacking.h"

static int compare_paths(const void *left, const void *right)
{
	const struct unnamed_module *a = left, *b = right;

	return strcmp(a->path, b->path);
}

static int compare_samples(const void *left, const void *right)
{
	const struct unnamed_module *a = left, *b = right;

	return compare_u64(b->samples, a->samples) ?: compare_paths(a, b);
}

struct unnamed_module *unnamed_modules(const struct view *view, size_t *count)
{
	size_t nr_lacks, nr_rows = 0;
	struct lack *lacks = names_lacking(view->profile, &nr_lacks);
	struct unnamed_module *list = xcalloc(nr_lacks, sizeof(*list));

	for (size_t i = 0; i < nr_lacks; i++) {
		const struct tb7_module *module = &view->profile->modules.items[lacks[i].module];
		uint64_t samples = view->tally->nameless[lacks[i].module];

		if (samples)
			list[nr_rows++] = (struct unnamed_module){
				module->path, module->build_id, lacks[i].reason, lacks[i].remedy,
				samples,
			};
	}
	free(lacks);
	array_sort(list, nr_rows, sizeof(*list), compare_paths);
	*count = 0;
	for (size_t i = 0; i < nr_rows; i++) {
		if (*count && !compare_paths(&list[*count - 1], &list[i]))
			list[*count - 1].samples += list[i].samples;
		else
			list[(*count)++] = list[i];
	}
	array_sort(list, *count, sizeof(*list), compare_samples);
	return list;
}

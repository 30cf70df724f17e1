// SPDX-License-Identifier: GPL-2.0
#include "symbols/function_code.h"

void code_marks_add(struct code_marks *marks, uint64_t offset, const char *text, uint32_t number)
{
	*array_push(marks) = (struct code_mark){ offset, xstrdup(text), number };
}

const struct code_mark *code_marks_find(const struct code_marks *marks, uint64_t offset)
{
	size_t after = partition_point(i, marks->count, marks->items[i].offset <= offset);

	return after ? &marks->items[after - 1] : NULL;
}

/* Of a function's aliases, the one with the fewest underscores in front comes last. */
static int compare_marks(const void *left, const void *right)
{
	const struct code_mark *a = left, *b = right;

	return compare_u64(a->offset, b->offset) ?:
	       compare_u64(strspn(b->text, "_"), strspn(a->text, "_")) ?: strcmp(b->text, a->text);
}

static void sort_marks(struct code_marks *marks)
{
	array_sort(marks->items, marks->count, sizeof(*marks->items), compare_marks);
}

void function_code_sort(struct function_code *code)
{
	sort_marks(&code->lines);
	sort_marks(&code->labels);
	sort_marks(&code->relocations);
}

static void free_marks(struct code_marks *marks)
{
	array_for_each(mark, marks)
		free(mark->text);
	free(marks->items);
}

void function_code_free(struct function_code *code)
{
	free(code->bytes.items);
	free_marks(&code->lines);
	free_marks(&code->labels);
	free_marks(&code->relocations);
	*code = (struct function_code){};
}

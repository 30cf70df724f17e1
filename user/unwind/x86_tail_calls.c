// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_tail_calls.h"

#include "unwind/x86_effect.h"

#define MAX_FUNCTIONS	16
#define MAX_DECODED	20000

struct reached {
	uint64_t starts[MAX_FUNCTIONS];
	size_t count;
};

static void reach(struct reached *reached, uint64_t start)
{
	for (size_t i = 0; i < reached->count; i++) {
		if (reached->starts[i] == start)
			return;
	}
	if (reached->count < MAX_FUNCTIONS)
		reached->starts[reached->count++] = start;
}

static void scan(const struct unwind_table *table, struct x86_code *code, uint64_t start,
		 struct reached *reached)
{
	struct cfi_function function, other;
	struct x86_effect effect;

	if (!unwind_table_find(table, start, &function))
		return;
	for (uint64_t at = start; at - function.start < function.size; at += effect.length) {
		uint64_t target;

		effect = x86_effect_at(code, at, NULL);
		if (!effect.length || code->decoded > MAX_DECODED)
			return;
		target = at + effect.length + (uint64_t)(int64_t)effect.distance;
		if ((effect.kind == EFFECT_JUMP || effect.kind == EFFECT_BRANCH) &&
		    target - function.start >= function.size &&
		    target - code->segment->p_vaddr < code->segment->p_filesz &&
		    unwind_table_find(table, target, &other) && other.start == target)
			reach(reached, target);
	}
}

void x86_each_tail_call(const struct unwind_table *table, int fd, uint64_t address,
			void (*visit)(void *context, uint64_t offset), void *context)
{
	struct x86_code code = { .fd = fd, .word = table->word };
	struct reached reached = { { address }, 1 };

	array_for_each(segment, &table->segments) {
		if (address - segment->p_vaddr < segment->p_filesz)
			code.segment = segment;
	}
	for (size_t i = 0; code.segment && i < reached.count; i++) {
		scan(table, &code, reached.starts[i], &reached);
		if (i)
			visit(context,
			      reached.starts[i] - code.segment->p_vaddr + code.segment->p_offset);
	}
}

// SPDX-License-Identifier: GPL-2.0
#include "record/sleeper_stack.h"

#include <sys/param.h>

#include "unwind/frame.h"

#define MAX_CANDIDATES	256
#define LAST_FRAME_SIZE	4096	/* enough for the registers in a signal's */

static struct sep_user_stack *copy_of(struct sep_sample *sample)
{
	const struct sep_scripts *scripts = (const struct sep_scripts *)sample->frames;

	if (!(sample->head.flags & SEP_SAMPLE_STACK))
		return NULL;
	if (sample->head.flags & SEP_SAMPLE_SCRIPTS)
		return (struct sep_user_stack *)(scripts->frames + scripts->count);
	return (struct sep_user_stack *)sample->frames;
}

/* The lowest BP from @least on whose return address follows a direct call to @start; or 0. */
static uint64_t search_frame(struct unwinder *unwinder, struct process *process,
			     const struct sep_user_stack *copy, uint64_t least, uint64_t start)
{
	struct unwind_frame frame;
	int left = MAX_CANDIDATES;
	uint64_t ip;

	frame_init(&frame, copy);
	for (uint64_t bp = least; left && frame_read(&frame, bp + 8, &ip); bp += 8) {
		const struct mapping *mapping = maps_find(&process->maps, ip - 1);
		const struct unwind_rule *rule =
			mapping ? unwind_rule_at(unwinder, process, mapping, ip - 1, ASK_HEIGHT) :
				  NULL;
		int64_t distance = rule ? rule->registers[HEIGHT_CALLEE].value : 0;

		if (distance && ip - 1 + (uint64_t)distance == start)
			return bp;
		left -= !!mapping;
	}
	return 0;
}

/*
 * Unless one of the inner functions has saved BP, it is still that of the first frame that needs
 * it. Not just any return address above that frame will do, since calls that have long returned
 * leave theirs in its variables.
 */
void sleeper_find_frame_pointer(struct sample_writer *samples, struct process *process,
				struct sep_sample *sample)
{
	struct unwinder *unwinder = &samples->callchain.unwinder;
	struct sep_user_stack *copy = copy_of(sample);
	const struct unwind_rule *rule;
	struct user_frame last;
	uint64_t least, start;

	samples->resolver.time = sample->head.time;
	if (!copy || copy->flags & SEP_STACK_32BIT ||
	    unwind_copy(unwinder, process, copy, SEP_MAX_FRAMES) || !unwinder->entries.count)
		return;
	last = unwinder->entries.items[unwinder->entries.count - 1];
	rule = unwind_rule_at(unwinder, process, last.mapping, last.address, ASK_HEIGHT);
	if (!rule || rule->kind != RULE_INFERRED)
		return;
	least = last.sp + (uint64_t)rule->cfa.value - 2 * sizeof(uint64_t);
	start = last.address + (uint64_t)(int64_t)rule->registers[HEIGHT_START].value;
	copy->regs[SEP_REG_BP] = rule->flags & RULE_FRAMED ?
				 least : search_frame(unwinder, process, copy, least, start);
}

/* A mapping can hold many stacks, or be a heap, and most of the copy is then of no use. */
void sleeper_trim(struct sample_writer *samples, struct process *process, struct sep_sample *sample)
{
	struct unwinder *unwinder = &samples->callchain.unwinder;
	struct sep_user_stack *copy = copy_of(sample);
	uint64_t height = 0;
	uint32_t size;

	if (!copy || !unwind_copy(unwinder, process, copy, SEP_MAX_FRAMES))
		return;
	array_for_each(entry, &unwinder->entries)
		height = MAX(height, entry->sp - copy->regs[SEP_REG_SP]);
	size = (uint32_t)MIN(height, copy->size) / 8 * 8 + LAST_FRAME_SIZE;
	if (size >= copy->size)
		return;
	memmove((char *)copy->data + size, (char *)copy->data + copy->size, sample->reserved);
	sample->head.size -= copy->size - size;
	copy->size = size;
}

/* The offsets in this module only number its functions. */
static uint32_t locate(struct named_kernel *kernel, struct resolver *resolver, const char *name)
{
	uint32_t number = idmap_get_text(&kernel->names, name);

	if (!kernel->module)
		kernel->module = tb7_add(resolver->writer, TB7_MODULES, &(struct tb7_module){
			.kind = TB7_MODULE_KERNEL_CODE, .base = KERNEL_BASE, .path = "[asleep]" });
	if (number == kernel->locations.count) {
		tb7_add(resolver->writer, TB7_SYMBOLS, &(struct tb7_symbol){
			kernel->module, number, 1, .name = name });
		*array_push(&kernel->locations) = resolve_in(resolver, kernel->module, number);
	}
	return kernel->locations.items[number];
}

void sleeper_add_kernel(struct named_kernel *kernel, struct resolver *resolver,
			const struct sep_sample *sample, struct tb7_sample *row)
{
	const char *end = (const char *)sample + sample->head.size;
	size_t size = MIN(sample->reserved, sample->head.size - sizeof(*sample));
	char __autofree *names = xstrndup(end - size, size);

	for (char *last = strrchr(names, '\n'); last;) {
		*last = '\0';
		last = strrchr(names, '\n');
		if (row->location) {
			uint32_t number = idmap_get(&kernel->frames, row->frame, row->location);

			if (number == kernel->rows.count)
				*array_push(&kernel->rows) = tb7_add(resolver->writer, TB7_FRAMES,
					&(struct tb7_frame){ row->frame, row->location,
							     TB7_FRAME_EXACT });
			row->frame = kernel->rows.items[number];
		}
		row->location = locate(kernel, resolver, last ? last + 1 : names);
	}
}

void named_kernel_free(struct named_kernel *kernel)
{
	idmap_free(&kernel->names);
	idmap_free(&kernel->frames);
	free(kernel->locations.items);
	free(kernel->rows.items);
}

// SPDX-License-Identifier: GPL-2.0
#include "record/script_stack.h"

/* A frame on the heap that claims to lie further below a native one is on another stack. */
#define NEARBY		(8U << 20)
/* With the inlined functions. The exports take this many, and the kernel's. */
#define MAX_FRAMES	(2UL * SEP_MAX_FRAMES)

struct stack_frame {
	struct user_frame native;
	const struct sep_script_frame *raw;	/* if a runtime has stepped through it */
};

struct making {
	struct script_stack *stack;
	struct unwinder *unwinder;
	struct process *process;
	struct script_process *scripts;		/* NULL if its frames are not to be trusted */
	const struct sep_sample *sample;
	struct stack_parts parts;
	bool has_filled;			/* a gap */
	uint64_t flags;
};

void script_stack_init(struct script_stack *stack, struct rule_uploader *uploader,
		       struct scripts *scripts)
{
	*stack = (struct script_stack){ .uploader = uploader, .scripts = scripts };
	script_rows_init(&stack->rows, uploader->unwinder->resolver->writer);
}

void script_stack_free(struct script_stack *stack)
{
	script_rows_free(&stack->rows);
	free(stack->on_stack.items);
	free(stack->on_heap.items);
	free(stack->natives.items);
	free(stack->frames.items);
}

static void cut(struct making *making, enum tb7_cut_cause cause)
{
	if (!(making->flags & TB7_SAMPLE_CUT))
		making->flags |= TB7_SAMPLE_CUT | cause << TB7_SAMPLE_CAUSE_SHIFT;
}

static struct user_frame native_of(struct process *process, const struct sep_script_frame *raw)
{
	bool exact = raw->ip & SEP_FRAME_EXACT;
	uint64_t address = (raw->ip & ~SEP_FRAME_EXACT) - !exact;

	return (struct user_frame){ address, maps_find(&process->maps, address), exact, raw->sp };
}

/* Whether the copy has all the registers, and no runtime's frame lies before the gap. */
static bool can_begin_anew(const struct making *making)
{
	if (making->has_filled || making->sample->head.flags & SEP_SAMPLE_WALKED)
		return false;
	array_for_each(frame, &making->stack->on_stack) {
		if (frame->raw)
			return false;
	}
	return true;
}

/* Sets the unwinder's entries to those of @gap, which @next ends unless it is NULL. */
static bool unwind_gap(struct making *making, const struct sep_script_frame *gap,
		       const struct sep_script_frame *next, enum sep_arrival *arrival)
{
	struct unwinder *unwinder = making->unwinder;
	struct sep_walk from = { gap->ip & ~SEP_FRAME_EXACT, gap->sp, .bp = gap->object };
	size_t count = 0;
	bool whole;

	if (can_begin_anew(making)) {
		making->stack->on_stack.count = 0;
		*arrival = SEP_ARRIVAL_EXACT;
		whole = unwind_copy(unwinder, making->process, making->parts.copy, SEP_MAX_FRAMES);
	} else {
		*arrival = gap->kind < SEP_ARRIVAL_ANY ? gap->kind : SEP_ARRIVAL_RETURN;
		from.arrival = *arrival;
		whole = unwind_from(unwinder, making->process, making->parts.copy, &from,
				    SEP_MAX_FRAMES);
	}
	if (!next)
		return whole;
	while (count < unwinder->entries.count && unwinder->entries.items[count].sp < next->sp &&
	       unwinder->entries.items[count].address + 1 != next->ip)
		count++;
	whole = count < unwinder->entries.count;
	unwinder->entries.count = count;
	return whole;
}

static void fill_gap(struct making *making, const struct sep_script_frame *gap,
		     const struct sep_script_frame *next)
{
	struct unwinder *unwinder = making->unwinder;
	struct script_stack *stack = making->stack;
	enum sep_arrival arrival;
	bool whole;

	if (!making->parts.copy) {
		cut(making, TB7_CUT_UNKNOWN);
		return;
	}
	whole = unwind_gap(making, gap, next, &arrival);
	if (!whole)
		cut(making, unwinder->cause);
	array_for_each(entry, &unwinder->entries)
		*array_push(&stack->on_stack) = (struct stack_frame){ *entry, NULL };
	if (making->parts.miss && !making->has_filled)
		rules_upload(stack->uploader, making->process, &(struct finished_stack){
			making->parts.miss, unwinder->entries.items, unwinder->entries.count,
			arrival, whole && !next });
	making->has_filled = true;
}

/* A false frame pointer can lead to any data, which must stay out of the file. */
static void take_frames(struct making *making)
{
	const struct sep_scripts *part = making->parts.scripts;
	const struct sep_script_frame *end = part->frames + part->count;
	struct script_stack *stack = making->stack;
	bool is_lost = false;

	stack->on_stack.count = 0;
	stack->on_heap.count = 0;
	for (const struct sep_script_frame *raw = part->frames; raw < end; raw++) {
		bool is_read = raw->runtime > SEP_RUNTIME_GAP && making->scripts &&
			       script_process_ops(making->scripts, raw->runtime);
		struct user_frame native;

		if (raw->runtime == SEP_RUNTIME_CPYTHON) {
			if (is_read)
				*array_push(&stack->on_heap) = *raw;
			continue;
		}
		if (raw->runtime == SEP_RUNTIME_GAP) {
			fill_gap(making, raw, raw + 1 < end ? raw + 1 : NULL);
			continue;
		}
		native = native_of(making->process, raw);
		is_lost = !is_read && (is_lost || !native.mapping);
		if (!is_lost)
			*array_push(&stack->on_stack) =
				(struct stack_frame){ native, is_read ? raw : NULL };
		else if (!(part->flags & SEP_SCRIPTS_POINTERS))
			cut(making, TB7_CUT_UNKNOWN);
	}
}

static void place_heap_frames(struct making *making)
{
	struct script_stack *stack = making->stack;
	bool is_placed = true;

	array_for_each(frame, &stack->on_heap)
		is_placed &= frame->sp != 0;
	if (is_placed)
		return;
	stack->natives.count = 0;
	array_for_each(frame, &stack->on_stack)
		*array_push(&stack->natives) =
			(struct native_frame){ frame->native.address, frame->native.sp };
	script_place(making->scripts, stack->on_heap.items, stack->on_heap.count,
		     stack->natives.items, stack->natives.count);
}

static const struct script_locations *locate(struct making *making,
					     const struct sep_script_frame *raw)
{
	return script_rows_get(&making->stack->rows, making->scripts,
			       script_process_ops(making->scripts, raw->runtime), raw);
}

static void add_functions(struct making *making, const struct script_locations *locations,
			  uint32_t flags)
{
	for (size_t i = 0; i < locations->count; i++)
		*array_push(&making->stack->frames) =
			(struct script_frame){ locations->functions[i], .flags = flags };
}

static void add_stack_frame(struct making *making, const struct stack_frame *frame)
{
	const struct script_locations *locations = frame->raw ? locate(making, frame->raw) : NULL;
	const struct mapping *mapping = frame->native.mapping;
	struct script_stack *stack = making->stack;
	uint32_t flags = frame->native.exact ? TB7_FRAME_EXACT : 0;

	if (locations && locations->is_compiled) {
		add_functions(making, locations, flags);
		return;
	}
	/* CPython's trampolines would show each function a second time. */
	if (stack->frames.count && stack->on_heap.count && !locations && mapping &&
	    !mapping->module && unwind_trampolines(making->unwinder, making->process, mapping))
		return;
	if (mapping || !stack->frames.count || (locations && locations->stub))
		*array_push(&stack->frames) = (struct script_frame){
			locations ? locations->stub : 0, flags, frame->native };
	if (locations)
		add_functions(making, locations, TB7_FRAME_INTERPRETED);
}

/* Whether @address is within the stack's frame @index, or should have been in an earlier one. */
static bool is_within(const struct script_stack *stack, size_t index, uint64_t address)
{
	const struct stack_frame *frame = &stack->on_stack.items[index];

	return index + 1 == stack->on_stack.count ||
	       (address < frame[1].native.sp && address + NEARBY > frame->native.sp && address);
}

static void interleave(struct making *making)
{
	struct script_stack *stack = making->stack;
	size_t next = 0;

	place_heap_frames(making);
	for (size_t i = 0; i < stack->on_stack.count; i++) {
		add_stack_frame(making, &stack->on_stack.items[i]);
		while (next < stack->on_heap.count &&
		       is_within(stack, i, stack->on_heap.items[next].sp))
			add_functions(making, locate(making, &stack->on_heap.items[next++]),
				      TB7_FRAME_INTERPRETED);
	}
}

static struct stack_frame own_frame(const struct making *making)
{
	uint64_t ip = making->sample->ip;

	return (struct stack_frame){ { ip, maps_find(&making->process->maps, ip), true, 0 }, NULL };
}

static const struct sep_script_frame *innermost_function(const struct script_stack *stack)
{
	array_for_each(frame, &stack->on_stack) {
		if (frame->raw && frame->raw->flags & SEP_SCRIPT_FUNCTION)
			return frame->raw;
	}
	return stack->on_heap.count ? stack->on_heap.items : NULL;
}

/* Only a sample in a runtime's own code, or in code that it has made, is given a function. */
static void make_leaf(struct making *making)
{
	const struct sep_script_frame *function = innermost_function(making->stack);
	const struct stack_frame *first = making->stack->on_stack.items;
	struct stack_frame own = own_frame(making);

	if (making->stack->on_stack.count && first->raw && first->native.exact)
		own = *first;
	if (own.raw || (own.native.mapping && own.native.mapping->dso->flags)) {
		add_stack_frame(making, &own);
		if (function && function != own.raw)
			add_functions(making, locate(making, function), TB7_FRAME_INTERPRETED);
	} else if (function) {
		/* It will not wake us again, so it is read now. */
		locate(making, function);
	}
}

/* A chain of frame pointers has no end of its own, so it is whole with the scripts' frames. */
static bool ends_chain(struct making *making)
{
	const struct script_stack *stack = making->stack;

	array_for_each(frame, &stack->on_stack) {
		if (frame->raw)
			return true;
	}
	return stack->on_heap.count ||
	       unwind_ends_chain(making->unwinder, making->process,
				 stack->on_stack.items[stack->on_stack.count - 1].native);
}

uint64_t script_stack_make(struct script_stack *stack, struct process *process,
			   const struct sep_sample *sample, struct stack_parts parts)
{
	struct making making = {
		stack, stack->uploader->unwinder, process, .sample = sample, .parts = parts,
		.flags = parts.copy ? TB7_SAMPLE_COPIED : 0,
	};
	unsigned int flags = parts.scripts->flags;

	if (stack->scripts)
		making.scripts = scripts_sampled(stack->scripts, process->pid, parts.scripts);
	stack->frames.count = 0;
	take_frames(&making);
	if (flags & SEP_SCRIPTS_LEAF) {
		make_leaf(&making);
		return 0;
	}
	if (!stack->on_stack.count && !(sample->head.flags & SEP_SAMPLE_KERNEL))
		*array_push(&stack->on_stack) = own_frame(&making);
	if (flags & SEP_SCRIPTS_FULL)
		cut(&making, TB7_CUT_LIMIT);
	if (flags & SEP_SCRIPTS_CUT || !stack->on_stack.count ||
	    (flags & SEP_SCRIPTS_POINTERS && !ends_chain(&making)))
		cut(&making, TB7_CUT_UNKNOWN);
	interleave(&making);
	if (stack->frames.count > MAX_FRAMES) {
		stack->frames.count = MAX_FRAMES;
		cut(&making, TB7_CUT_LIMIT);
	}
	return making.flags;
}

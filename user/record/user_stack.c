// SPDX-License-Identifier: GPL-2.0
#include "unwind/walk.h"

#include "unwind/frame.h"

#define MAX_FRAME_SIZE (16U << 20)

/* A frame, and what is known of the code that it is in. */
struct site {
	struct unwind_frame frame;
	struct mapping *mapping;
	const struct unwind_rule *rule;		/* until the next site is looked at */
	uint8_t kind, flags;			/* the rule's */
	bool exact, is_generated;
};

struct walk {
	struct unwinder *unwinder;
	struct process *process;
};

static const struct unwind_rule generated = { .kind = RULE_NONE };

#define FRAMED(word) {									\
	.kind = RULE_NONE,								\
	.count = 2,									\
	.cfa = { .kind = RECIPE_IN_REGISTER, .base = SEP_REG_BP, .value = 2 * (word) },	\
	.recipes = { { .reg = SEP_REG_BP, .kind = RECIPE_AT_OFFSET, .value = -2 * (word) },	\
		     { .reg = SEP_REG_IP, .kind = RECIPE_AT_OFFSET, .value = -(word) } },	\
}

static const struct unwind_rule framed32 = FRAMED(4), framed64 = FRAMED(8);

void unwinder_init(struct unwinder *unwinder, struct locator *locator)
{
	*unwinder = (struct unwinder){ .locator = locator };
	rules_init(&unwinder->rules, &locator->tasks->files);
	intern_init(&unwinder->trampolines);
}

void unwinder_free(struct unwinder *unwinder)
{
	rules_free(&unwinder->rules);
	intern_free(&unwinder->trampolines);
	free(unwinder->places.items);
}

static inline const struct unwind_rule *rule_at(const struct walk *walk,
						const struct mapping *mapping, uint64_t address,
						enum rule_question question)
{
	if (mapping->file->kind == TB7_MODULE_MEMORY)
		return &generated;
	if (!mapping->module)
		locate_user(walk->unwinder->locator, walk->process, address);
	if (!mapping->module)
		return &generated;
	return rules_get(&walk->unwinder->rules, walk->process, mapping, address, question);
}

/* False if the frame's address is not one that a task could be at, or return to. */
static inline bool look_at(const struct walk *walk, struct site *site, bool exact)
{
	uint64_t address = site->frame.regs[SEP_REG_IP] - !exact;

	site->mapping = space_find(&walk->process->space, address);
	if (!site->mapping)
		return false;
	site->rule = rule_at(walk, site->mapping, address, exact ? ASK_EXACT : ASK_RETURN);
	site->is_generated = site->rule == &generated;
	site->kind = site->rule->kind;
	site->flags = site->rule->flags;
	site->exact = exact || site->flags & (RULE_SIGNAL | RULE_RESUMES);
	return site->exact || !(site->flags & RULE_NO_CALL) || site->kind == RULE_OUTERMOST;
}

static inline bool step_by(const struct walk *walk, const struct site *site,
			   const struct unwind_rule *rule, struct site *caller)
{
	bool interrupted = site->flags & RULE_SIGNAL;

	/* vfork() keeps its return address in a register, and has no frame at all. */
	return frame_apply(&site->frame, rule, &caller->frame) &&
	       (interrupted ||
		caller->frame.regs[SEP_REG_SP] + site->exact > site->frame.regs[SEP_REG_SP]) &&
	       look_at(walk, caller, interrupted);
}

static bool has_frame_pointer(const struct unwind_frame *frame)
{
	uint64_t bp;

	return frame_register(frame, SEP_REG_BP, &bp) && !(bp % frame->word) &&
	       bp - frame->regs[SEP_REG_SP] < MAX_FRAME_SIZE;
}

static bool step_by_pointer(const struct walk *walk, const struct site *site, struct site *caller)
{
	if (!has_frame_pointer(&site->frame) ||
	    !step_by(walk, site, site->frame.word == 4 ? &framed32 : &framed64, caller))
		return false;
	/* Where no call vouches for a return address, the chain must at least go on. */
	if (caller->is_generated || caller->flags & RULE_RESUMES)
		return has_frame_pointer(&caller->frame);
	/* If it called some other function, this code left that one's frame pointer in place. */
	return site->is_generated || !(caller->flags & RULE_FROM_TABLE);
}

static struct intern_slot *trampolines_slot(const struct walk *walk, const struct site *site)
{
	return intern_find(&walk->unwinder->trampolines, site->mapping->start, walk->process->row);
}

static void note_trampolines(const struct walk *walk, const struct site *site)
{
	struct intern_slot *slot = trampolines_slot(walk, site);

	if (!slot->row)
		intern_fill(&walk->unwinder->trampolines, slot,
			    (struct intern_slot){ site->mapping->start, walk->process->row, 1 });
}

/*
 * A trampoline of CPython aligns the stack with one word, which in some builds
 * is the frame pointer, and calls. The alignment shows whether that word is there.
 */
static bool step_over_trampoline(const struct walk *walk, const struct site *site,
				 struct site *caller)
{
	uint64_t sp = site->frame.regs[SEP_REG_SP], *regs = caller->frame.regs;

	caller->frame = site->frame;
	if (regs[SEP_REG_BP] == sp && !frame_read(&site->frame, sp, &regs[SEP_REG_BP]))
		return false;
	regs[SEP_REG_SP] = (sp | 8) + 8;
	return frame_read(&site->frame, sp | 8, &regs[SEP_REG_IP]) && look_at(walk, caller, false);
}

static inline bool step(const struct walk *walk, const struct site *site, struct site *caller)
{
	switch (site->kind) {
	case RULE_TABLE:
		if (!step_by(walk, site, site->rule, caller))
			return false;
		if (site->flags & RULE_PYTHON && caller->is_generated)
			note_trampolines(walk, caller);
		return true;
	case RULE_INFERRED:
		return step_by(walk, site, site->rule, caller) ||
		       step_by_pointer(walk, site, caller);
	case RULE_NONE:
		if (trampolines_slot(walk, site)->row)
			return step_over_trampoline(walk, site, caller);
		return step_by_pointer(walk, site, caller);
	default:
		return false;
	}
}

/*
 * A program's own _start() may have the rules of any function. The C library
 * leaves its clone() without any where a new thread sets out, with 0 for a result.
 */
static bool has_no_caller(const struct site *site)
{
	return site->flags & RULE_ENTRY ||
	       (site->flags & RULE_SYSCALL && site->exact && !site->frame.regs[SEP_REG_AX]);
}

bool unwind_copy(struct unwinder *unwinder, struct process *process,
		 const struct sep_user_stack *copy, size_t limit)
{
	const struct walk walk = { unwinder, process };
	struct stack_place *places;
	struct site sites[2];

	rules_renew(&unwinder->rules, unwinder->locator->time);
	unwinder->places.count = 0;
	places = array_reserve(&unwinder->places, limit);
	frame_init(&sites[0].frame, copy);
	/* In the middle of an exec, the registers are those of a program that is gone. */
	if (!look_at(&walk, &sites[0], true))
		return !copy->size;
	for (size_t depth = 0; depth < limit; depth++) {
		const struct site *site = &sites[depth % 2];

		places[unwinder->places.count++] = (struct stack_place){
			site->frame.regs[SEP_REG_IP] - !site->exact, site->mapping, site->exact };
		if (site->kind == RULE_OUTERMOST)
			return true;
		if (!step(&walk, site, &sites[!(depth % 2)]))
			return has_no_caller(site);
	}
	return false;
}

bool unwind_ends_chain(struct unwinder *unwinder, struct process *process,
		       struct stack_place place)
{
	const struct walk walk = { unwinder, process };
	const struct unwind_rule *rule;

	if (!place.mapping)
		return false;
	rules_renew(&unwinder->rules, unwinder->locator->time);
	rule = rule_at(&walk, place.mapping, place.address, ASK_FIRST);
	return rule->kind == RULE_OUTERMOST || rule->flags & RULE_ENTRY;
}

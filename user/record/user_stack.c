// SPDX-License-Identifier: GPL-2.0
#include "record/user_stack.h"

#include "unwind/x86_frame.h"

/* A frame, and what is known of the code that it is in. */
struct walk_frame {
	struct unwind_frame frame;
	struct mapping *mapping;
	const struct unwind_rule *rule;		/* until the next frame is identified */
	uint8_t kind, flags, runtime;		/* the rule's */
	bool exact, is_generated;
};

struct walk {
	struct unwinder *unwinder;
	struct process *process;
};

static const struct unwind_rule generated = { .kind = RULE_NONE };
static const struct unwind_rule by_pointer32 = X86_FRAME_POINTER_RULE(4);
static const struct unwind_rule by_pointer64 = X86_FRAME_POINTER_RULE(8);

void unwinder_init(struct unwinder *unwinder, struct resolver *resolver)
{
	*unwinder = (struct unwinder){ .resolver = resolver };
	unwind_cache_init(&unwinder->rules, &resolver->machine->dsos);
	rowcache_init(&unwinder->trampolines);
}

void unwinder_free(struct unwinder *unwinder)
{
	unwind_cache_free(&unwinder->rules);
	rowcache_free(&unwinder->trampolines);
	free(unwinder->entries.items);
}

static inline const struct unwind_rule *rule_at(const struct walk *walk,
						const struct mapping *mapping, uint64_t address,
						enum rule_question question)
{
	if (!mapping->module)
		resolve_moved_text(walk->unwinder->resolver, walk->process, mapping);
	if (mapping->dso->kind == TB7_MODULE_MEMORY)
		return &generated;
	if (!mapping->module)
		resolve_user(walk->unwinder->resolver, walk->process, address);
	if (!mapping->module)
		return &generated;
	return unwind_cache_get(&walk->unwinder->rules, walk->process, mapping, address, question);
}

/* False if the frame's address is not one that a task could be at, or return to. */
static inline bool identify(const struct walk *walk, struct walk_frame *at,
			    enum rule_question question)
{
	bool exact = question == ASK_EXACT;
	uint64_t address = at->frame.regs[SEP_REG_IP] - !exact;

	at->mapping = maps_find(&walk->process->maps, address);
	if (!at->mapping)
		return false;
	at->rule = rule_at(walk, at->mapping, address, question);
	at->is_generated = at->rule == &generated;
	at->kind = at->rule->kind;
	at->flags = at->rule->flags;
	at->runtime = at->rule->runtime;
	at->exact = exact || at->flags & (RULE_SIGNAL | RULE_RESUMES);
	return at->exact || !(at->flags & RULE_NO_CALL) || at->kind == RULE_OUTERMOST;
}

static inline bool step_by(const struct walk *walk, const struct walk_frame *at,
			   const struct unwind_rule *rule, struct walk_frame *caller,
			   enum rule_question question)
{
	bool interrupted = at->flags & RULE_SIGNAL;

	/* vfork() keeps its return address in a register, and has no frame at all. */
	return frame_apply(&at->frame, rule, &caller->frame) &&
	       (at->flags & (RULE_SIGNAL | RULE_SWITCHES) ||
		caller->frame.regs[SEP_REG_SP] + at->exact > at->frame.regs[SEP_REG_SP]) &&
	       identify(walk, caller, interrupted ? ASK_EXACT : question);
}

static bool step_by_pointer(const struct walk *walk, const struct walk_frame *at,
			    struct walk_frame *caller)
{
	if (!x86_has_frame_pointer(&at->frame) ||
	    !step_by(walk, at, at->frame.word == 4 ? &by_pointer32 : &by_pointer64, caller,
		     at->is_generated ? ASK_RETURN : ASK_GUESSED))
		return false;
	/* No call instruction can confirm this return address, so the chain must go on. */
	if (caller->is_generated || caller->flags & RULE_RESUMES)
		return x86_has_frame_pointer(&caller->frame);
	/* If the caller called a function with a table, the frame pointer skipped a frame. */
	return !(caller->flags & RULE_FROM_TABLE);
}

const struct runtime_ops *unwind_trampolines(const struct unwinder *unwinder,
					     const struct process *process,
					     const struct mapping *mapping)
{
	uint32_t runtime = rowcache_find(&unwinder->trampolines, mapping->start, process->row)->row;
	const struct runtime_ops *ops =
		runtime ? runtimes_row(unwinder->resolver->runtimes, runtime - 1) : NULL;

	return ops && ops->step ? ops : NULL;
}

/* Generated code that calls a runtime's evaluator marks its whole mapping as that runtime's. */
static void note_trampolines(const struct walk *walk, const struct walk_frame *at, uint8_t runtime)
{
	struct rowcache_slot *slot = rowcache_find(&walk->unwinder->trampolines, at->mapping->start,
						   walk->process->row);

	if (!slot->row)
		rowcache_fill(&walk->unwinder->trampolines, slot, (struct rowcache_slot){
			at->mapping->start, walk->process->row, runtime });
}

static bool step_without_rule(const struct walk *walk, const struct walk_frame *at,
			      struct walk_frame *caller)
{
	const struct runtime_ops *ops = unwind_trampolines(walk->unwinder, walk->process,
							   at->mapping);

	if (ops)
		return ops->step(&at->frame, &caller->frame) && identify(walk, caller, ASK_RETURN);
	return step_by_pointer(walk, at, caller);
}

static inline bool step(const struct walk *walk, const struct walk_frame *at,
			struct walk_frame *caller)
{
	switch (at->kind) {
	case RULE_TABLE:
		if (!step_by(walk, at, at->rule, caller, ASK_RETURN))
			return false;
		if (at->runtime && caller->is_generated)
			note_trampolines(walk, caller, at->runtime);
		return true;
	case RULE_INFERRED:
		return step_by(walk, at, at->rule, caller, ASK_RETURN) ||
		       step_by_pointer(walk, at, caller);
	case RULE_NONE:
		return step_without_rule(walk, at, caller);
	default:
		return false;
	}
}

/*
 * A program's own _start() may have an ordinary function's rules. The C library's clone() has no
 * rules just after its system call, where a new thread starts with a result of 0.
 */
static bool has_no_caller(const struct walk_frame *at)
{
	return at->flags & RULE_ENTRY ||
	       (at->flags & RULE_SYSCALL && at->exact && x86_syscall_returned_zero(&at->frame));
}

static bool unwind(const struct walk *walk, const struct unwind_frame *first, bool exact,
		   size_t limit)
{
	struct unwinder *unwinder = walk->unwinder;
	struct user_frame *entries;
	struct walk_frame frames[2];

	unwind_cache_renew(&unwinder->rules, unwinder->resolver->time);
	unwinder->entries.count = 0;
	entries = array_reserve(&unwinder->entries, limit);
	frames[0].frame = *first;
	/* In the middle of an exec, the registers are those of a program that is gone. */
	if (!identify(walk, &frames[0], exact ? ASK_EXACT : ASK_RETURN))
		return exact && !first->copy->size;
	for (size_t depth = 0; depth < limit; depth++) {
		const struct walk_frame *at = &frames[depth % 2];

		entries[unwinder->entries.count++] = (struct user_frame){
			at->frame.regs[SEP_REG_IP] - !at->exact, at->mapping, at->exact };
		if (at->kind == RULE_OUTERMOST)
			return true;
		if (!step(walk, at, &frames[!(depth % 2)]))
			return has_no_caller(at);
	}
	return false;
}

bool unwind_copy(struct unwinder *unwinder, struct process *process,
		 const struct sep_user_stack *copy, size_t limit)
{
	struct unwind_frame first;

	frame_init(&first, copy);
	return unwind(&(struct walk){ unwinder, process }, &first, true, limit);
}

bool unwind_rest(struct unwinder *unwinder, struct process *process,
		 const struct sep_user_stack *copy, bool exact, size_t limit)
{
	struct unwind_frame first;

	frame_init(&first, copy);
	first.known = 1U << SEP_REG_SP | 1U << SEP_REG_BP | 1U << SEP_REG_IP;
	return unwind(&(struct walk){ unwinder, process }, &first, exact, limit);
}

const struct unwind_rule *unwind_rule_at(struct unwinder *unwinder, struct process *process,
					 const struct mapping *mapping, uint64_t address,
					 enum rule_question question)
{
	const struct unwind_rule *rule;

	unwind_cache_renew(&unwinder->rules, unwinder->resolver->time);
	rule = rule_at(&(struct walk){ unwinder, process }, mapping, address, question);
	return rule == &generated ? NULL : rule;
}

bool unwind_ends_chain(struct unwinder *unwinder, struct process *process,
		       struct user_frame entry)
{
	const struct unwind_rule *rule = NULL;

	if (entry.mapping)
		rule = unwind_rule_at(unwinder, process, entry.mapping, entry.address, ASK_FIRST);
	return rule && (rule->kind == RULE_OUTERMOST || rule->flags & RULE_ENTRY);
}

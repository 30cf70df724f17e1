// SPDX-License-Identifier: GPL-2.0
#include "record/user_stack.h"

#include "unwind/x86_frame.h"

#define PERF_COPY_SIZE	(64U << 10)
#define COPY_SLACK	(3U << 10)	/* the rest of a record takes some of its room */

/* A frame, and what is known of the code that it is in. */
struct walk_frame {
	struct unwind_frame frame;
	struct mapping *mapping;
	const struct unwind_rule *rule;		/* until the next frame is identified */
	uint16_t kind, flags, runtime;		/* the rule's */
	uint8_t question;
	bool exact, is_generated;
};

struct walk {
	struct unwinder *unwinder;
	struct process *process;
	const __u64 *returns;			/* that frame pointers lead to */
	size_t nr_returns;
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
	at->question = question;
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

static const struct unwind_rule *by_pointer(const struct walk_frame *at)
{
	return at->frame.word == 4 ? &by_pointer32 : &by_pointer64;
}

/* Whether no call instruction can confirm that @at's address is a return address. */
static bool is_unconfirmed(const struct walk_frame *at)
{
	return at->is_generated || at->flags & RULE_RESUMES || at->kind == RULE_NO_FILE;
}

static bool step_by_pointer(const struct walk *walk, const struct walk_frame *at,
			    struct walk_frame *caller)
{
	if (!x86_has_frame_pointer(&at->frame) ||
	    !step_by(walk, at, by_pointer(at), caller, at->is_generated ? ASK_RETURN : ASK_GUESSED))
		return false;
	/* Then the chain must at least go on. */
	if (is_unconfirmed(caller))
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

/* Asks again: identifying another frame may have moved @at's rule. */
static const struct unwind_rule *rule_of(const struct walk *walk, const struct walk_frame *at)
{
	return rule_at(walk, at->mapping, at->frame.regs[SEP_REG_IP] - (at->question != ASK_EXACT),
		       at->question);
}

/* A table is wrong, as that of assembly can be, if it leads to no address of code. */
static bool step_despite_table(const struct walk *walk, const struct walk_frame *at,
			       struct walk_frame *caller)
{
	const struct unwind_rule *rule;

	if (at->flags & (RULE_SIGNAL | RULE_ENTRY) ||
	    !frame_apply(&at->frame, rule_of(walk, at), &caller->frame) ||
	    maps_find(&walk->process->maps, caller->frame.regs[SEP_REG_IP] - 1))
		return false;
	rule = rule_at(walk, at->mapping, at->frame.regs[SEP_REG_IP], ASK_CODE);
	if (rule->kind == RULE_INFERRED)
		return step_by(walk, at, rule, caller, ASK_RETURN);
	return rule->kind == RULE_NONE && step_by_pointer(walk, at, caller);
}

static inline bool step(const struct walk *walk, const struct walk_frame *at,
			struct walk_frame *caller)
{
	switch (at->kind) {
	case RULE_TABLE:
		if (!step_by(walk, at, at->rule, caller, ASK_RETURN))
			return step_despite_table(walk, at, caller);
		if (at->runtime && caller->is_generated)
			note_trampolines(walk, caller, at->runtime);
		return true;
	case RULE_INFERRED:
		return step_by(walk, at, at->rule, caller, ASK_RETURN) ||
		       step_by_pointer(walk, at, caller);
	case RULE_NONE:
		return step_without_rule(walk, at, caller);
	case RULE_NO_FILE:
		return step_by_pointer(walk, at, caller);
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

static struct user_frame entry_of(const struct walk_frame *at)
{
	uint64_t address = at->frame.regs[SEP_REG_IP] - !at->exact;

	return (struct user_frame){ address, at->mapping, at->exact, at->frame.regs[SEP_REG_SP] };
}

static void add_entry(struct unwinder *unwinder, const struct walk_frame *at)
{
	unwinder->entries.items[unwinder->entries.count++] = entry_of(at);
}

/* The rule that was followed for @at, or NULL if there was none to follow. */
static const struct unwind_rule *followed_rule(const struct walk *walk, const struct walk_frame *at)
{
	if (at->kind == RULE_TABLE || at->kind == RULE_INFERRED)
		return rule_of(walk, at);
	return at->kind != RULE_UNREADABLE && x86_has_frame_pointer(&at->frame) ? by_pointer(at) :
										  NULL;
}

/* Why @at's caller is not in the copy. One that stops short of its limit ends with a page. */
static enum tb7_cut_cause why_not_copied(const struct walk_frame *at)
{
	const struct sep_user_stack *copy = at->frame.copy;
	uint64_t start = copy->regs[SEP_REG_SP];
	bool is_full = copy->size && (start + copy->size) % X86_PAGE_SIZE &&
		       !(at->flags & RULE_SWITCHES) &&
		       at->frame.regs[SEP_REG_SP] - start <= copy->size;

	if (is_full && copy->size < PERF_COPY_SIZE - COPY_SLACK)
		return TB7_CUT_SMALL_COPY;
	/* The remedy for the others is a walk at the sample, which is only for 64-bit code. */
	if (at->frame.word == 4)
		return TB7_CUT_UNKNOWN;
	if (!is_full)
		return TB7_CUT_NOT_COPIED;
	return copy->size < SEP_MAX_STACK_SIZE - COPY_SLACK ? TB7_CUT_LARGE_COPY : TB7_CUT_LIMIT;
}

/* Why @at has no rule, or one that leads to no caller. */
static enum tb7_cut_cause why_no_caller(const struct walk_frame *at)
{
	if (at->is_generated)
		return TB7_CUT_GENERATED;
	if (at->kind == RULE_NO_FILE)
		return TB7_CUT_NO_FILE;
	return at->kind == RULE_NONE || at->kind == RULE_INFERRED ? TB7_CUT_NO_RULE :
								    TB7_CUT_UNKNOWN;
}

/* The index in @walk's chain of @at's return address, or past its end if the two do not join. */
static size_t find_join(const struct walk *walk, const struct walk_frame *at)
{
	const struct unwind_frame *frame = &at->frame;
	uint64_t bp = frame->copy->regs[SEP_REG_BP], address;
	size_t index = 0;

	for (; index < walk->nr_returns && bp != frame->regs[SEP_REG_BP]; index++) {
		if (!frame_read(frame, bp + frame->word, &address) ||
		    address != walk->returns[index] || !frame_read(frame, bp, &bp))
			return walk->nr_returns;
	}
	return index;
}

/* Whether the chain's next address is the return address of @at, which the chain has led to. */
static bool keeps_chain(const struct walk *walk, const struct walk_frame *at)
{
	if (at->kind == RULE_TABLE || at->kind == RULE_INFERRED)
		return at->flags & RULE_FRAMED || x86_is_pointer_rule(at->rule, at->frame.word);
	return at->kind == RULE_NO_FILE ||
	       (at->kind == RULE_NONE &&
		!unwind_trampolines(walk->unwinder, walk->process, at->mapping));
}

/* Goes on from @at, whose frame pointer is set. The checks are those of step_by_pointer(). */
static bool follow_chain(const struct walk *walk, struct walk_frame at, size_t limit)
{
	struct unwinder *unwinder = walk->unwinder;

	for (size_t i = find_join(walk, &at); i < walk->nr_returns; i++) {
		bool guessed = !at.is_generated && at.kind != RULE_TABLE &&
			       at.kind != RULE_INFERRED;

		at.frame.regs[SEP_REG_IP] = walk->returns[i];
		if (unwinder->entries.count == limit ||
		    !identify(walk, &at, guessed ? ASK_GUESSED : ASK_RETURN) ||
		    at.flags & RULE_FROM_TABLE ||
		    (is_unconfirmed(&at) &&
		     (i + 1 == walk->nr_returns ||
		      !maps_find(&walk->process->maps, walk->returns[i + 1] - 1))))
			break;
		add_entry(unwinder, &at);
		if (!keeps_chain(walk, &at))
			return at.kind == RULE_OUTERMOST ||
			       unwind_ends_chain(unwinder, walk->process, entry_of(&at));
	}
	return false;
}

/* No step leads on from @at. True if the stack is whole nevertheless. */
static bool finish(const struct walk *walk, const struct walk_frame *at, size_t limit)
{
	const struct unwind_rule *rule = followed_rule(walk, at);
	struct unwind_frame caller;

	if (has_no_caller(at))
		return true;
	if (!rule || frame_apply(&at->frame, rule, &caller)) {
		walk->unwinder->cause = why_no_caller(at);
		return false;
	}
	walk->unwinder->cause = why_not_copied(at);
	return x86_frame_is_at_pointer(&at->frame, rule) && follow_chain(walk, *at, limit);
}

static bool unwind(const struct walk *walk, const struct unwind_frame *first, bool exact,
		   size_t limit)
{
	struct unwinder *unwinder = walk->unwinder;
	struct walk_frame frames[2];

	unwind_cache_renew(&unwinder->rules, unwinder->resolver->time);
	unwinder->entries.count = 0;
	unwinder->cause = TB7_CUT_UNKNOWN;
	array_reserve(&unwinder->entries, limit);
	frames[0].frame = *first;
	/* In the middle of an exec, the registers are those of a program that is gone. */
	if (!identify(walk, &frames[0], exact ? ASK_EXACT : ASK_RETURN))
		return exact && !first->copy->size;
	for (size_t depth = 0; depth < limit; depth++) {
		const struct walk_frame *at = &frames[depth % 2];

		add_entry(unwinder, at);
		if (at->kind == RULE_OUTERMOST)
			return true;
		if (!step(walk, at, &frames[!(depth % 2)]))
			return finish(walk, at, limit);
	}
	unwinder->cause = TB7_CUT_LIMIT;
	return false;
}

bool unwind_copy_and_chain(struct unwinder *unwinder, struct process *process,
			   const struct sep_user_stack *copy, const __u64 *returns, size_t count,
			   size_t limit)
{
	struct unwind_frame first;

	frame_init(&first, copy);
	return unwind(&(struct walk){ unwinder, process, returns, count }, &first, true, limit);
}

bool unwind_copy(struct unwinder *unwinder, struct process *process,
		 const struct sep_user_stack *copy, size_t limit)
{
	return unwind_copy_and_chain(unwinder, process, copy, NULL, 0, limit);
}

bool unwind_from(struct unwinder *unwinder, struct process *process,
		 const struct sep_user_stack *copy, const struct sep_walk *from, size_t limit)
{
	struct unwind_frame first;

	frame_init(&first, copy);
	first.regs[SEP_REG_IP] = from->ip;
	first.regs[SEP_REG_SP] = from->sp;
	first.regs[SEP_REG_BP] = from->bp;
	first.known = 1U << SEP_REG_SP | 1U << SEP_REG_BP | 1U << SEP_REG_IP;
	return unwind(&(struct walk){ unwinder, process, NULL, 0 }, &first,
		      from->arrival == SEP_ARRIVAL_EXACT, limit);
}

bool unwind_rest(struct unwinder *unwinder, struct process *process,
		 const struct sep_user_stack *copy, bool exact, size_t limit)
{
	return unwind_from(unwinder, process, copy, &(struct sep_walk){
		copy->regs[SEP_REG_IP], copy->regs[SEP_REG_SP], copy->regs[SEP_REG_BP],
		.arrival = exact ? SEP_ARRIVAL_EXACT : SEP_ARRIVAL_RETURN }, limit);
}

const struct unwind_rule *unwind_rule_at(struct unwinder *unwinder, struct process *process,
					 const struct mapping *mapping, uint64_t address,
					 enum rule_question question)
{
	const struct unwind_rule *rule;

	unwind_cache_renew(&unwinder->rules, unwinder->resolver->time);
	rule = rule_at(&(struct walk){ unwinder, process, NULL, 0 }, mapping, address, question);
	return rule == &generated ? NULL : rule;
}

void unwind_note_return(struct unwinder *unwinder, struct process *process,
			struct user_frame callee, uint64_t ip)
{
	const struct unwind_rule *rule = unwind_rule_at(unwinder, process, callee.mapping,
							callee.address, ASK_EXACT);
	const struct walk walk = { unwinder, process, NULL, 0 };
	uint8_t runtime = rule ? (uint8_t)rule->runtime : 0;
	struct walk_frame caller = { .frame.regs[SEP_REG_IP] = ip };

	if (runtime && identify(&walk, &caller, ASK_RETURN) && caller.is_generated)
		note_trampolines(&walk, &caller, runtime);
}

bool unwind_ends_chain(struct unwinder *unwinder, struct process *process,
		       struct user_frame entry)
{
	const struct unwind_rule *rule = NULL;

	if (entry.mapping)
		rule = unwind_rule_at(unwinder, process, entry.mapping, entry.address, ASK_FIRST);
	return rule && (rule->kind == RULE_OUTERMOST || rule->flags & RULE_ENTRY);
}

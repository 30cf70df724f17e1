/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Walks a 64-bit user stack at the sample. This is built into the module, the BPF program and the
 * tests, and each of them defines struct sep_walk_env and the three functions declared below.
 *
 * A step that succeeds finds the caller that the collector would find. One that fails, for whatever
 * reason, is a miss: the stack is then copied, and the collector decides.
 */
#ifndef SEP_WALK_X86_WALK_H
#define SEP_WALK_X86_WALK_H

#include "x86_position.h"

#ifndef SEP_CACHED_RULES
#define SEP_CACHED_RULES	4096
#endif
/* In a struct ucontext. */
#define SEP_CONTEXT_BP		120
#define SEP_CONTEXT_SP		160
#define SEP_CONTEXT_IP		168

/* One for each CPU and level of interrupt, zeroed at first. */
struct sep_rule_cache {
	struct sep_cached_rule {
		__u64 tag, rule;
	} slots[SEP_CACHED_RULES];
};

struct sep_walk_env;

/* Reads a word of the task's memory. */
static __always_inline bool sep_walk_read(struct sep_walk_env *env, __u64 address, __u64 *value);
static __always_inline bool sep_walk_find_range(struct sep_walk_env *env, __u64 address,
						struct sep_code_range *range);
/* As sep_rules_find(), but 0 if the epoch is no longer the one that the walk began with. */
static __always_inline __u64 sep_walk_find_rule(struct sep_walk_env *env, __u64 code,
						__u32 arrival);

static __always_inline struct sep_cached_rule *sep_cache_slot(struct sep_rule_cache *cache,
							      __u64 tag)
{
	return &cache->slots[(tag ^ tag >> 12) % SEP_CACHED_RULES];
}

static __always_inline __u64 sep_walk_rule(struct sep_walk *walk, struct sep_walk_env *env,
					   struct sep_rule_cache *cache)
{
	__u64 address = sep_walk_address(walk), code, tag, rule;
	struct sep_cached_rule *slot;

	if (address - walk->range.start >= walk->range.size &&
	    !sep_walk_find_range(env, address, &walk->range)) {
		walk->range.size = 0;
		return 0;
	}
	code = address + walk->range.to_code;
	tag = SEP_RULE_KEY(code, walk->arrival) + walk->salt;
	slot = sep_cache_slot(cache, tag);
	if (__builtin_expect(slot->tag == tag, 1))
		return slot->rule;
	rule = sep_walk_find_rule(env, code, walk->arrival);
	if (rule)
		*slot = (struct sep_cached_rule){ tag, rule };
	return rule;
}

/* Moves to the caller, whose BP is saved at @bp_at unless that is 0. */
static __always_inline bool sep_walk_move(struct sep_walk *walk, struct sep_walk_env *env,
					  __u64 cfa, __u64 ip_at, __u64 bp_at, __u32 arrival)
{
	__u64 ip, bp = walk->bp;

	if (!sep_walk_read(env, ip_at, &ip) || (bp_at && !sep_walk_read(env, bp_at, &bp)))
		return false;
	walk->ip = ip;
	walk->sp = cfa;
	walk->bp = bp;
	walk->arrival = arrival;
	return true;
}

static __always_inline bool sep_walk_return(struct sep_walk *walk, struct sep_walk_env *env,
					    __u64 rule, __u64 cfa)
{
	__u64 bp = sep_rule_bp(rule);

	return (cfa > walk->sp || rule & SEP_RULE_SWITCHES) &&
	       sep_walk_move(walk, env, cfa, cfa - 8, bp ? cfa + bp : 0, SEP_ARRIVAL_RETURN);
}

static __always_inline bool sep_walk_apply(struct sep_walk *walk, struct sep_walk_env *env,
					   __u64 rule)
{
	__u64 offset = sep_rule_offset(rule), sp = walk->sp, bp = walk->bp, cfa;

	switch (sep_rule_kind(rule)) {
	case SEP_RULE_SP:
		return sep_walk_return(walk, env, rule, sp + offset);
	case SEP_RULE_BP:
		return sep_walk_return(walk, env, rule, bp + offset);
	case SEP_RULE_SAVED_SP:
		return sep_walk_read(env, sp + offset, &cfa) &&
		       sep_walk_return(walk, env, rule, cfa + 8);
	case SEP_RULE_REALIGNED:
		return bp + offset >= sp && sep_walk_read(env, bp + offset, &cfa) && cfa > bp &&
		       sep_walk_move(walk, env, cfa, cfa - 8, bp, SEP_ARRIVAL_RETURN);
	case SEP_RULE_POINTER:
	case SEP_RULE_GENERATED:
		return !(bp % 8) && bp - sp < SEP_MAX_FRAME_SIZE &&
		       sep_walk_move(walk, env, bp + 16, bp + 8, bp,
				     sep_rule_kind(rule) == SEP_RULE_POINTER ?
				     SEP_ARRIVAL_GUESSED : SEP_ARRIVAL_RETURN);
	case SEP_RULE_TRAMPOLINE:
		return sep_walk_move(walk, env, (sp | 8) + 8, sp | 8, bp == sp ? sp : 0,
				     SEP_ARRIVAL_RETURN);
	case SEP_RULE_SIGNAL:
		return sep_walk_read(env, sp + SEP_CONTEXT_SP, &cfa) &&
		       sep_walk_move(walk, env, cfa, sp + SEP_CONTEXT_IP, sp + SEP_CONTEXT_BP,
				     SEP_ARRIVAL_EXACT);
	default:
		return false;
	}
}

/* Sets @frame to the next frame and moves on to its caller. A miss leaves @walk at that frame. */
static __always_inline enum sep_step sep_walk_step(struct sep_walk *walk, struct sep_walk_env *env,
						   struct sep_rule_cache *cache, __u64 *frame)
{
	__u64 rule = sep_walk_rule(walk, env, cache);

	*frame = walk->ip;
	if (walk->arrival == SEP_ARRIVAL_EXACT || rule & SEP_RULE_EXACT)
		*frame |= SEP_FRAME_EXACT;
	if (sep_rule_kind(rule) == SEP_RULE_OUTERMOST)
		return SEP_STEP_WHOLE;
	if (!sep_walk_apply(walk, env, rule))
		return SEP_STEP_MISS;
	if (rule & SEP_RULE_LOSES_BP)
		walk->bp = 0;
	return SEP_STEP_MORE;
}

/*
 * Takes the steps that nearly all are, in half the instructions of sep_walk_step(): from a return
 * address in the last range, by a cached rule on SP or BP without flags. Returns the next frame,
 * which is at most @last.
 */
static __always_inline __u64 *sep_walk_plain(struct sep_walk *walk, struct sep_walk_env *env,
					     struct sep_rule_cache *cache, __u64 *frame,
					     const __u64 *last)
{
	__u64 first = walk->range.start + 1, size = walk->range.size;
	__u64 to_tag = SEP_RULE_KEY(walk->range.to_code - 1, SEP_ARRIVAL_RETURN) + walk->salt;
	__u64 ip = walk->ip, sp = walk->sp, bp = walk->bp;

	if (walk->arrival != SEP_ARRIVAL_RETURN)
		return frame;
	while (frame != last && ip - first < size) {
		const struct sep_cached_rule *slot = sep_cache_slot(cache, ip + to_tag);
		__u64 rule = slot->rule, cfa = sep_rule_offset(rule), caller, saved_bp = bp;

		if (slot->tag != ip + to_tag)
			break;
		if (__builtin_expect((__u32)rule == SEP_RULE_SP, 1)) {
			cfa += sp;
		} else {
			if ((__u16)rule != SEP_RULE_SP && (__u16)rule != SEP_RULE_BP)
				break;
			cfa += (__u16)rule == SEP_RULE_SP ? sp : bp;
			if (sep_rule_bp(rule) &&
			    !sep_walk_read(env, cfa + sep_rule_bp(rule), &saved_bp))
				break;
		}
		if (cfa <= sp || !sep_walk_read(env, cfa - 8, &caller))
			break;
		*frame++ = ip;
		ip = caller;
		sp = cfa;
		bp = saved_bp;
	}
	walk->ip = ip;
	walk->sp = sp;
	walk->bp = bp;
	return frame;
}

#endif

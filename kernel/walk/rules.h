/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading a struct sep_rule_table, in the module, the BPF program and the collector. User space can
 * write anything to the table at any time, so every index is masked and every loop is bounded.
 */
#ifndef SEP_WALK_RULES_H
#define SEP_WALK_RULES_H

#include "../uapi/sepdrv.h"

/* x86 keeps loads in order, so only the compiler has to be told. */
#define sep_rules_load(place)	(*(const volatile __typeof__(place) *)&(place))

#define SEP_CALL_WORDS		(SEP_RULE_PAGE / 32)

/* An executable mapping. An address in it, plus @to_code, is that byte's code. */
struct sep_code_range {
	__u64 start, size, to_code;
};

static __always_inline __u8 sep_rule_kind(__u64 rule)
{
	return (__u8)rule;
}

static __always_inline __u64 sep_rule_bp(__u64 rule)
{
	return (__u64)(__s16)(rule >> 16);
}

static __always_inline __u64 sep_rule_offset(__u64 rule)
{
	return (__u64)((__s64)rule >> 32);
}

/*
 * A byte's code is the key of its file plus its offset in it, so processes share the rules of a
 * file. For other memory it is the key of the address space plus the address. A key is a hash: call
 * this with sep_user_key(), and again with each result, for all that identifies the file.
 */
static __always_inline __u64 sep_code_key(__u64 key, __u64 value)
{
	key = (key ^ value) * 0xd1342543de82ef95ULL;
	key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9ULL;
	return (key ^ key >> 32) & -(__u64)SEP_RULE_PAGE;
}

/*
 * The key that the others are made from. The collector files rules under a miss's code by what it
 * believes to be mapped there, and mremap() can deceive it. So users do not share rules.
 */
static __always_inline __u64 sep_user_key(__u64 seed, __u32 uid, __u32 euid)
{
	return sep_code_key(seed, (__u64)uid << 32 | euid);
}

static __always_inline __u64 sep_page_key(__u64 code)
{
	return SEP_RULE_KEY(code & -(__u64)SEP_RULE_PAGE, SEP_ARRIVAL_ANY);
}

/* The value of the entry for @key, or 0. */
static __always_inline __u64 sep_rules_value(const struct sep_rule_table *table, __u64 key)
{
	__u32 home = SEP_RULE_HASH(key), i;

	for (i = 0; i < SEP_RULE_PROBES; i++) {
		const struct sep_rule_entry *entry = &table->entries[(home + i) % SEP_RULE_ENTRIES];
		__u64 found = sep_rules_load(entry->key), value;

		if (!found)
			break;
		if (found != key)
			continue;
		value = sep_rules_load(entry->value);
		return sep_rules_load(entry->key) == key ? value : 0;
	}
	return 0;
}

static __always_inline __u32 sep_rules_word(const struct sep_rule_table *table, __u32 index)
{
	return sep_rules_load(table->words[index % SEP_RULE_WORDS]);
}

static __always_inline __u64 sep_rules_in_page(const struct sep_rule_table *table, __u64 code,
					       __u32 arrival)
{
	__u64 page = sep_rules_value(table, sep_page_key(code)), rule;
	__u32 offset = code % SEP_RULE_PAGE, at = (__u32)page, count = page >> 32, i;

	if (!count || (arrival != SEP_ARRIVAL_EXACT &&
		       !(sep_rules_word(table, at + offset / 32) >> offset % 32 & 1)))
		return 0;
	at += SEP_CALL_WORDS;
	/* A page has at most 2^12 rows. */
	for (i = 0; i < 12 && count > 1; i++) {
		__u32 half = count / 2;

		at += sep_rules_word(table, at + half) >> 16 <= offset ? half : 0;
		count -= half;
	}
	rule = sep_rules_load(table->rules[sep_rules_word(table, at) % SEP_RULE_NUMBERS]);
	/* In a file, a guess needs checks that only the collector can make. */
	if (arrival == SEP_ARRIVAL_GUESSED && sep_rule_kind(rule) != SEP_RULE_GENERATED &&
	    sep_rule_kind(rule) != SEP_RULE_TRAMPOLINE)
		return 0;
	return rule;
}

/* The rule at @code, or 0. It is good only if the table's epoch has not changed meanwhile. */
static __always_inline __u64 sep_rules_find(const struct sep_rule_table *table, __u64 code,
					    __u32 arrival)
{
	return sep_rules_in_page(table, code, arrival) ?:
	       sep_rules_value(table, SEP_RULE_KEY(code, arrival));
}

#endif

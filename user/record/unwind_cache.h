/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The unwind rule at each address of the mapped files, cached in bounded memory. The files are
 * untrusted, so a sandboxed child parses them. It answers for a whole block of code at a time, and
 * is asked about a single address only where the code is unusual.
 */
#ifndef SEP_RECORD_UNWIND_CACHE_H
#define SEP_RECORD_UNWIND_CACHE_H

#include "base/idmap.h"
#include "base/rowcache.h"
#include "machine/threads.h"
#include "sys/sandbox.h"
#include "unwind/rule.h"

struct cached_module {
	enum module_state { MODULE_UNSEEN, MODULE_SENT, MODULE_FATAL } state;	/* in the child */
	unsigned int lone_addresses;	/* that were sampled, and that no block answered for */
};

/* A struct rule_block whose rules have been checked and shared. */
struct cached_block {
	uint8_t numbers[RULE_BLOCK_SIZE];
	uint16_t rows[RULE_BLOCK_RULES + 1];	/* by number; 0 where the child must be asked */
	bool inferred;
};

struct unwind_cache {
	struct rowcache addresses;	/* to a row: 1 + an index of @distinct */
	struct idmap hashes, block_numbers;

	ARRAY(struct unwind_rule) distinct;	/* by number in @hashes */
	ARRAY(struct cached_block) blocks;	/* by number in @block_numbers */
	ARRAY(struct cached_module) modules;	/* by row */
	struct cached_block *spare;		/* the last that the child made */
	struct dsos *dsos;
	struct sandbox_server server;
	int64_t credit;			/* time left for opening files and asking the child */
	uint64_t time;
	bool may_infer;
};

void unwind_cache_init(struct unwind_cache *cache, struct dsos *dsos);
void unwind_cache_free(struct unwind_cache *cache);

/* For a walker: once a file's code without tables is sampled often, its blocks answer for that. */
void unwind_cache_infer_blocks(struct unwind_cache *cache);

/* Call this before each sample, with its time. */
void unwind_cache_renew(struct unwind_cache *cache, uint64_t time);

/* @mapping has been announced, and holds @address. */
const struct unwind_rule *unwind_cache_miss(struct unwind_cache *cache,
					    const struct process *process,
					    const struct mapping *mapping, uint64_t address,
					    enum rule_question question);

/* Likewise, the whole block around @address, or NULL. It is not added to the cache. */
const struct cached_block *unwind_cache_block(struct unwind_cache *cache,
					      const struct process *process,
					      const struct mapping *mapping, uint64_t address);

/* NULL where the block alone does not decide the rule. */
static inline const struct unwind_rule *unwind_cache_block_rule(const struct unwind_cache *cache,
								const struct cached_block *block,
								unsigned int number)
{
	return block->rows[number] ? &cache->distinct.items[block->rows[number] - 1] : NULL;
}

static inline struct rowcache_slot *unwind_cache_slot(struct unwind_cache *cache,
						      const struct mapping *mapping,
						      uint64_t address, enum rule_question question)
{
	return rowcache_find(&cache->addresses, (address - mapping->bias) * NR_QUESTIONS + question,
			     mapping->module);
}

/* The rule lasts until the next call. */
static inline const struct unwind_rule *unwind_cache_get(struct unwind_cache *cache,
							 const struct process *process,
							 const struct mapping *mapping,
							 uint64_t address,
							 enum rule_question question)
{
	uint32_t row = unwind_cache_slot(cache, mapping, address, question)->row;

	return row ? &cache->distinct.items[row - 1] :
		     unwind_cache_miss(cache, process, mapping, address, question);
}

#endif

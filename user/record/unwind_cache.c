// SPDX-License-Identifier: GPL-2.0
#include "record/unwind_cache.h"

#include <sys/param.h>
#include <unistd.h>
#include <xxhash.h>

#include "record/unwind_child.h"

#define MAX_DISTINCT	32768
#define MAX_BLOCKS	8192
/* Inferring a block costs as much as hundreds of single addresses. */
#define MANY_LONE_ADDRESSES 16
#define MAX_CREDIT	(4 * (int64_t)NSEC_PER_SEC)

/* One address that the cache has missed. */
struct miss {
	uint32_t pid;
	const struct mapping *mapping;
	uint64_t offset;
	enum rule_question question;
};

static const struct unwind_rule unreadable = { .kind = RULE_UNREADABLE };
static const struct unwind_rule no_file = { .kind = RULE_NO_FILE };

void unwind_cache_init(struct unwind_cache *cache, struct dsos *dsos)
{
	struct unwind_child *child = xcalloc(1, sizeof(*child));

	*cache = (struct unwind_cache){
		.dsos = dsos,
		.server = { unwind_child_serve, child, { &child->request, sizeof(child->request) },
			    .reply = { &child->reply, sizeof(child->reply) } },
		.credit = MAX_CREDIT,
		.spare = xmalloc(sizeof(*cache->spare)),
	};
	rowcache_init(&cache->addresses);
}

void unwind_cache_infer_blocks(struct unwind_cache *cache)
{
	cache->may_infer = true;
}

static void forget_rules(struct unwind_cache *cache)
{
	rowcache_free(&cache->addresses);
	idmap_free(&cache->hashes);
	idmap_free(&cache->block_numbers);
	cache->hashes = (struct idmap){};
	cache->block_numbers = (struct idmap){};
	cache->distinct.count = 0;
	cache->blocks.count = 0;
}

void unwind_cache_free(struct unwind_cache *cache)
{
	sandbox_stop(&cache->server);
	unwind_child_free(cache->server.context);
	forget_rules(cache);
	free(cache->distinct.items);
	free(cache->blocks.items);
	free(cache->spare);
	free(cache->modules.items);
}

/* However slow a file is to make rules from, half of the time is left for draining. */
void unwind_cache_renew(struct unwind_cache *cache, uint64_t time)
{
	if (time <= cache->time)
		return;
	cache->credit += (int64_t)MIN((time - cache->time) / 2,
				      (uint64_t)(MAX_CREDIT - cache->credit));
	cache->time = time;
}

/* Checks @rule, and returns its row. A program has a few thousand, at millions of addresses. */
static uint32_t share(struct unwind_cache *cache, const struct unwind_rule *rule)
{
	XXH128_hash_t hash = XXH3_128bits(rule, sizeof(*rule));
	uint32_t number = idmap_get(&cache->hashes, hash.low64, hash.high64);

	if (number == cache->distinct.count)
		*array_push(&cache->distinct) = rule_is_valid(rule) ? *rule : no_file;
	return number + 1;
}

static bool infers_blocks(const struct unwind_cache *cache, const struct miss *miss)
{
	return cache->may_infer &&
	       cache->modules.items[miss->mapping->module].lone_addresses >= MANY_LONE_ADDRESSES;
}

/* The size of the child's reply, or 0. A file that has killed one child is not shown to another. */
static size_t ask_child(struct unwind_cache *cache, const struct miss *miss, bool for_block)
{
	const struct mapping *mapping = miss->mapping;
	struct unwind_child *child = cache->server.context;
	enum module_state *state = &cache->modules.items[mapping->module].state;
	int held = dsos_held(cache->dsos, mapping->module), fd = held;
	ssize_t size = -1;

	if (*state == MODULE_FATAL || !(cache->dsos->host || cache->dsos->recording))
		return 0;
	cache->credit += (int64_t)monotonic_ns();
	if (held < 0)
		fd = dsos_open(cache->dsos, mapping->dso, binary_mapping_of(mapping, miss->pid));
	child->request = (typeof(child->request)){
		for_block ? miss->offset & -(uint64_t)RULE_BLOCK_SIZE : miss->offset,
		mapping->dso->stamp, mapping->module, for_block ? NR_QUESTIONS : miss->question,
		infers_blocks(cache, miss)
	};
	/* If the file has gone, the child may still have its tables, but cannot read its code. */
	if (fd >= 0 || (*state == MODULE_SENT && !for_block)) {
		size = sandbox_call(&cache->server, fd);
		*state = size ? MODULE_SENT : MODULE_FATAL;
	}
	if (fd != held)
		close(fd);
	cache->credit -= (int64_t)monotonic_ns();
	/* A file's records can wait. */
	if (cache->dsos->recording)
		cache->credit = MAX_CREDIT;
	return (size_t)MAX(size, 0);
}

static struct cached_block *find_block(struct unwind_cache *cache, const struct miss *miss)
{
	uint32_t number;

	return idmap_find(&cache->block_numbers, miss->mapping->module,
			  miss->offset / RULE_BLOCK_SIZE, &number) ? &cache->blocks.items[number] :
								     NULL;
}

/* Sets @cache->spare. */
static bool fetch_block(struct unwind_cache *cache, const struct miss *miss)
{
	const struct rule_block *reply = cache->server.reply.iov_base;
	size_t size = cache->credit < 0 ? 0 : ask_child(cache, miss, true);
	struct cached_block *block = cache->spare;

	if (size < RULE_BLOCK_SIZE)
		return false;
	memcpy(block->numbers, reply->numbers, RULE_BLOCK_SIZE);
	memset(block->rows, 0, sizeof(block->rows));
	for (size_t i = 0; i < (size - RULE_BLOCK_SIZE) / sizeof(struct unwind_rule); i++)
		block->rows[i + 1] = (uint16_t)share(cache, &reply->rules[i]);
	block->inferred = infers_blocks(cache, miss);
	return true;
}

/* With @renews, a block that was made before its file's rules were inferred is made again. */
static const struct cached_block *get_block(struct unwind_cache *cache, const struct miss *miss,
					    bool renews)
{
	struct cached_block *block = find_block(cache, miss);

	if ((block && (!renews || block->inferred)) || !fetch_block(cache, miss))
		return block;
	if (!block) {
		idmap_get(&cache->block_numbers, miss->mapping->module,
			  miss->offset / RULE_BLOCK_SIZE);
		block = array_push(&cache->blocks);
	}
	*block = *cache->spare;
	return block;
}

static uint32_t row_in_block(struct unwind_cache *cache, const struct miss *miss, bool renews)
{
	const struct cached_block *block = get_block(cache, miss, renews);

	if (!block)
		return 0;
	return block->rows[rule_block_number(block->numbers, miss->offset, miss->question)];
}

/* 0 if there is no time left to ask the child. */
static uint32_t find_row(struct unwind_cache *cache, const struct miss *miss)
{
	uint32_t row = row_in_block(cache, miss, false);

	if (!row && miss->question == ASK_EXACT) {
		if (infers_blocks(cache, miss))
			row = row_in_block(cache, miss, true);
		else
			cache->modules.items[miss->mapping->module].lone_addresses++;
	}
	if (row || cache->credit < 0)
		return row;
	if (ask_child(cache, miss, false) != sizeof(struct unwind_rule))
		return share(cache, &no_file);
	return share(cache, cache->server.reply.iov_base);
}

static void make_room(struct unwind_cache *cache, const struct mapping *mapping)
{
	if (cache->distinct.count >= MAX_DISTINCT || cache->blocks.count >= MAX_BLOCKS) {
		forget_rules(cache);
		rowcache_init(&cache->addresses);
	}
	while (cache->modules.count <= mapping->module)
		*array_push(&cache->modules) = (struct cached_module){};
}

const struct cached_block *unwind_cache_block(struct unwind_cache *cache,
					      const struct process *process,
					      const struct mapping *mapping, uint64_t address)
{
	const struct miss miss = { process->pid, mapping, address - mapping->bias, NR_QUESTIONS };

	make_room(cache, mapping);
	return find_block(cache, &miss) ?: fetch_block(cache, &miss) ? cache->spare : NULL;
}

const struct unwind_rule *unwind_cache_miss(struct unwind_cache *cache,
					    const struct process *process,
					    const struct mapping *mapping, uint64_t address,
					    enum rule_question question)
{
	const struct miss miss = { process->pid, mapping, address - mapping->bias, question };
	uint32_t row;

	make_room(cache, mapping);
	row = find_row(cache, &miss);
	if (!row)
		return &unreadable;
	rowcache_fill(&cache->addresses, unwind_cache_slot(cache, mapping, address, question),
		      (struct rowcache_slot){ miss.offset * NR_QUESTIONS + question,
					      mapping->module, row });
	return &cache->distinct.items[row - 1];
}

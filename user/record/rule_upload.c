// SPDX-License-Identifier: GPL-2.0
#include "record/rule_upload.h"

#include <sys/param.h>

#include "unwind/x86_plain.h"

/* A file that keeps missing is a large program: read ahead, by more for each few misses. */
#define MISSES_PER_DOUBLING	4
#define MAX_DOUBLINGS		4
/* Where a copy is too small for the stack, each miss cuts one. */
#define DEEP_READ_AHEAD		(8U << 20)
#define MAX_LAG_NS		(15 * NSEC_PER_MSEC)
#define GENERATED_READ_AHEAD	(1U << 20)
/* A mapping is known to hold trampolines only once a stack has passed through it. */
#define LEAF_MISSES		8

struct uploaded_module {
	uint64_t code;		/* of its offset 0; or 0 until the walker has missed in it */
	unsigned int misses;
};

/* An address for which the walker looks up a rule. */
struct site {
	struct process *process;
	const struct mapping *mapping;
	uint64_t address, to_code;
	enum sep_arrival arrival;
};

static const enum rule_question questions[] = {
	[SEP_ARRIVAL_RETURN] = ASK_RETURN,
	[SEP_ARRIVAL_EXACT] = ASK_EXACT,
	[SEP_ARRIVAL_GUESSED] = ASK_GUESSED,
};

void rule_uploader_init(struct rule_uploader *uploader, struct unwinder *unwinder,
			struct rule_table *table)
{
	*uploader = (struct rule_uploader){ .unwinder = unwinder };
	if (!table || !table->shared)
		return;
	uploader->table = table;
	unwind_cache_infer_blocks(&unwinder->rules);
	uploader->page = xmalloc(sizeof(*uploader->page));
	rowcache_init(&uploader->leaves);
}

void rule_uploader_free(struct rule_uploader *uploader)
{
	if (uploader->page)
		rowcache_free(&uploader->leaves);
	free(uploader->page);
	free(uploader->modules.items);
}

static struct uploaded_module *module_of(struct rule_uploader *uploader,
					 const struct mapping *mapping)
{
	while (uploader->modules.count <= mapping->module)
		*array_push(&uploader->modules) = (struct uploaded_module){};
	return &uploader->modules.items[mapping->module];
}

/* Whether a function at the entry point has a caller shows only on a stack. */
static uint64_t rule_for_page(const struct unwind_rule *rule)
{
	return rule && !(rule->flags & RULE_ENTRY) ? x86_plain_rule(rule) : 0;
}

/* The first of a page's @numbers, from @at on, that is not @number. */
static uint32_t skip_run(const uint8_t *numbers, uint32_t at, unsigned int number)
{
	for (uint64_t word; at + sizeof(word) <= SEP_RULE_PAGE; at += sizeof(word)) {
		memcpy(&word, numbers + at, sizeof(word));
		word ^= number * UINT64_C(0x0101010101010101);
		if (word)
			return at + (uint32_t)__builtin_ctzll(word) / 8;
	}
	while (at < SEP_RULE_PAGE && numbers[at] == number)
		at++;
	return at;
}

static void make_page(struct rule_uploader *uploader, const struct cached_block *block,
		      size_t offset)
{
	const struct unwind_cache *cache = &uploader->unwinder->rules;
	const uint8_t *numbers = block->numbers + offset;
	bool converted[RULE_BLOCK_RULES + 1] = {};
	struct rule_page *page = uploader->page;
	uint64_t plain[RULE_BLOCK_RULES + 1];

	memset(page->calls, 0, sizeof(page->calls));
	page->nr_rows = 0;
	for (uint32_t at = 0, number; at < SEP_RULE_PAGE; at = skip_run(numbers, at + 1, number)) {
		number = numbers[at] & ~RULE_BLOCK_CALL;
		if (numbers[at] & RULE_BLOCK_CALL)
			page->calls[at / 32] |= 1U << at % 32;
		if (!converted[number])
			plain[number] =
				rule_for_page(unwind_cache_block_rule(cache, block, number));
		converted[number] = true;
		if (!at || plain[number] != page->rows[page->nr_rows - 1].rule)
			page->rows[page->nr_rows++] = (struct rule_row){ at, plain[number] };
	}
}

/* The part of the aligned @size bytes of code around @site that its mapping has. */
static void window(const struct site *site, uint64_t size, uint64_t *start, uint64_t *end)
{
	uint64_t address = site->address, before = (address - site->mapping->bias) % size;

	*start = address - MIN(before, address - site->mapping->start);
	*end = address + MIN(size - before, site->mapping->end - address);
}

/* Uploads the pages of the block at @site: with @anew all, and else those that the table lacks. */
static void upload_block(struct rule_uploader *uploader, const struct site *site, bool anew)
{
	struct unwind_cache *cache = &uploader->unwinder->rules;
	const struct cached_block *block = NULL;
	uint64_t at, end;

	if ((site->mapping->bias | site->mapping->start | site->to_code) % SEP_RULE_PAGE)
		return;
	for (window(site, RULE_BLOCK_SIZE, &at, &end); at < end; at += SEP_RULE_PAGE) {
		if (!anew && rule_table_has_page(uploader->table, at + site->to_code))
			continue;
		block = block ?: unwind_cache_block(cache, site->process, site->mapping, at);
		if (!block)
			return;
		make_page(uploader, block, (at - site->mapping->bias) % RULE_BLOCK_SIZE);
		rule_table_set_page(uploader->table, at + site->to_code, uploader->page);
	}
}

/* Samples wait meanwhile, and copies must not fill their ring. So it stops once we lag. */
static void read_ahead(struct rule_uploader *uploader, struct site site, uint64_t size)
{
	uint64_t deadline = uploader->unwinder->resolver->time + MAX_LAG_NS, end;
	uint64_t bias = site.mapping->bias;

	window(&site, size, &site.address, &end);
	while (site.address < end && monotonic_ns() < deadline) {
		upload_block(uploader, &site, false);
		site.address += RULE_BLOCK_SIZE - (site.address - bias) % RULE_BLOCK_SIZE;
	}
}

static uint64_t uploaded_rule(const struct rule_uploader *uploader, const struct site *site)
{
	return sep_rules_find(uploader->table->shared, site->address + site->to_code,
			      site->arrival);
}

static bool misses_often_as_leaf(struct rule_uploader *uploader, const struct site *site)
{
	struct rowcache_slot first = { site->mapping->start, site->process->row, 1 };
	struct rowcache_slot *slot = rowcache_find(&uploader->leaves, first.key, first.subkey);

	if (!slot->row)
		return !rowcache_fill(&uploader->leaves, slot, first);
	slot->row = MIN(slot->row + 1, LEAF_MISSES);
	return slot->row == LEAF_MISSES;
}

static void upload_generated(struct rule_uploader *uploader, const struct site *site)
{
	uint64_t rule = unwind_trampolines(uploader->unwinder, site->process, site->mapping) ?
			SEP_RULE_TRAMPOLINE : SEP_RULE_GENERATED;
	struct rule_page *page = uploader->page;
	uint64_t at, end;

	if (uploaded_rule(uploader, site) == rule ||
	    (rule == SEP_RULE_GENERATED && site->arrival == SEP_ARRIVAL_EXACT &&
	     !misses_often_as_leaf(uploader, site)))
		return;
	memset(page->calls, 0xff, sizeof(page->calls));
	page->rows[0] = (struct rule_row){ 0, rule };
	page->nr_rows = 1;
	for (window(site, GENERATED_READ_AHEAD, &at, &end); at < end; at += SEP_RULE_PAGE)
		if (sep_rules_find(uploader->table->shared, at + site->to_code,
				   SEP_ARRIVAL_EXACT) != rule)
			rule_table_set_page(uploader->table, at + site->to_code, page);
}

static uint64_t rule_in_block(struct rule_uploader *uploader, const struct site *site)
{
	struct unwind_cache *cache = &uploader->unwinder->rules;
	const struct cached_block *block = unwind_cache_block(cache, site->process, site->mapping,
							      site->address);
	unsigned int number;

	if (!block)
		return 0;
	number = rule_block_number(block->numbers, site->address - site->mapping->bias,
				   questions[site->arrival]);
	return rule_for_page(unwind_cache_block_rule(cache, block, number));
}

static void upload_in_file(struct rule_uploader *uploader, const struct site *site, uint64_t rule)
{
	uint64_t code = site->address + site->to_code;

	if (!rule || uploaded_rule(uploader, site) == rule)
		return;
	/* A page is out of date if its block has been inferred since, or was of another mapping. */
	upload_block(uploader, site,
		     rule_table_has_page(uploader->table, code) &&
		     rule_in_block(uploader, site) == rule);
	if (uploaded_rule(uploader, site) != rule)
		rule_table_set_address(uploader->table, code, site->arrival, rule);
}

/* Only the walker knows codes, and a miss tells one. It holds for the whole file, or memory. */
static bool find_code(struct rule_uploader *uploader, struct site *site, const struct site *missed,
		      bool is_generated)
{
	uint64_t code = is_generated ? 0 : module_of(uploader, site->mapping)->code;

	if (site->mapping == missed->mapping ||
	    (is_generated && site->mapping->dso == missed->mapping->dso)) {
		site->to_code = missed->to_code;
		return true;
	}
	site->to_code = code - site->mapping->bias;
	return code;
}

/*
 * That a stack ends at the entry point is believed only of the frame that missed: its code is this
 * user's, and the copy reaches well beyond it.
 */
static uint64_t plain_rule(const struct unwind_rule *rule, bool ends_stack, bool has_missed)
{
	if (rule->flags & RULE_ENTRY && rule->kind != RULE_OUTERMOST && ends_stack)
		return has_missed ? SEP_RULE_OUTERMOST : 0;
	return x86_plain_rule(rule);
}

static void upload_frames(struct rule_uploader *uploader, const struct site *missed,
			  const struct finished_stack *stack)
{
	enum sep_arrival arrival = stack->arrival;

	for (size_t i = 0; i < stack->count; i++) {
		const struct user_frame *frame = &stack->frames[i];
		struct site site = {
			missed->process, frame->mapping,
			frame->address + !frame->exact - (arrival != SEP_ARRIVAL_EXACT), 0, arrival
		};
		const struct unwind_rule *rule =
			unwind_rule_at(uploader->unwinder, site.process, site.mapping, site.address,
				       questions[arrival]);
		uint64_t plain = rule ? plain_rule(rule, stack->whole && i + 1 == stack->count,
						   site.address == missed->address) : 0;
		bool is_generated = !rule;

		/* The unwinder may have come here in a way that the walker would not. */
		if (rule && arrival != SEP_ARRIVAL_EXACT &&
		    (rule->flags & RULE_FROM_TABLE ||
		     (rule->flags & RULE_NO_CALL && !(plain & SEP_RULE_EXACT) &&
		      sep_rule_kind(plain) != SEP_RULE_OUTERMOST)))
			plain = 0;
		arrival = !rule ? SEP_ARRIVAL_RETURN :
			  rule->flags & RULE_SIGNAL ? SEP_ARRIVAL_EXACT :
			  rule->kind == RULE_NONE ? SEP_ARRIVAL_GUESSED : SEP_ARRIVAL_RETURN;
		if (!find_code(uploader, &site, missed, is_generated))
			continue;
		if (is_generated)
			upload_generated(uploader, &site);
		else
			upload_in_file(uploader, &site, plain);
	}
}

/* Returns how much code around the miss to upload. */
static uint64_t note_miss_in_file(struct rule_uploader *uploader, const struct site *site)
{
	struct uploaded_module *module = module_of(uploader, site->mapping);

	module->code = site->mapping->bias + site->to_code;
	if (rule_table_has_page(uploader->table, site->address + site->to_code))
		return 0;
	module->misses = MIN(module->misses + 1, MISSES_PER_DOUBLING * MAX_DOUBLINGS);
	return (uint64_t)RULE_BLOCK_SIZE << module->misses / MISSES_PER_DOUBLING;
}

void rules_upload(struct rule_uploader *uploader, struct process *process,
		  const struct finished_stack *stack)
{
	const struct sep_miss *miss = stack->miss;
	struct site missed = { process, maps_find(&process->maps, miss->address), miss->address,
			       miss->code - miss->address, SEP_ARRIVAL_EXACT };
	enum tb7_cut_cause cause = uploader->unwinder->cause;
	uint64_t around = 0;
	bool is_in_stack = false;

	if (!uploader->table || !missed.mapping)
		return;
	/* A false return address says nothing about which code runs. */
	for (size_t i = 0; i < stack->count; i++)
		is_in_stack |= stack->frames[i].mapping == missed.mapping;
	if (is_in_stack && missed.mapping->module &&
	    missed.mapping->dso->kind != TB7_MODULE_MEMORY)
		around = note_miss_in_file(uploader, &missed);
	upload_frames(uploader, &missed, stack);
	if (!around)
		return;
	upload_block(uploader, &missed, false);
	read_ahead(uploader, missed, around);
	if (!stack->whole && (cause == TB7_CUT_SMALL_COPY || cause == TB7_CUT_LARGE_COPY))
		read_ahead(uploader, missed, DEEP_READ_AHEAD);
}
